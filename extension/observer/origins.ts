// The panel can show any workspace's conversation, and the page does not say which. So a prompt is
// put down to every conversation that could have drawn it.
import type { Listed } from "../../bridge/agents/adapter.ts";
import { coalesce } from "../../bridge/coalesce.ts";
import type { Log } from "../../bridge/log.ts";
import { Timer } from "../../bridge/timer.ts";
import { messageOf } from "../../protocol/parse.ts";
import type { Matcher, Seen } from "./matcher.ts";
import { mayBeAbout, type Reading } from "./reading.ts";

export interface Origin {
  /** All of these must be enabled before it is sent. */
  folders: string[];
  /** A conversation of another workspace waits for the same. */
  elsewhere: boolean;
}

interface Context {
  matcher: Matcher;
  log: Log;
  retryMs: number;
  /** The window's, as real paths. */
  folders(): string[];
  /** Those whose prompts the page draws. */
  agents(): { census(): Promise<Listed[]> }[];
}

/** No path, and so never enabled. */
const NO_FOLDER = "an unknown folder";

export class Origins {
  /** Asks the agents about each prompt whose origin is not known, and again until they answer. */
  readonly trace = coalesce(() => this.traceNow());
  private readonly traced = new WeakMap<Seen, Origin & { revision: number }>();
  private readonly retry = new Timer();
  private problem: string | undefined;

  constructor(private readonly context: Context) {}

  /** Undefined until the agents have been read since it last changed. */
  of(seen: Seen): Origin | undefined {
    const { source, prompt } = seen.reading;
    if (source === "editor" || this.context.agents().length === 0) {
      return { folders: [], elsewhere: false };
    }
    const origin = this.traced.get(seen);
    return origin?.revision === prompt.revision ? origin : undefined;
  }

  private async traceNow(): Promise<void> {
    const { matcher, log, retryMs } = this.context;
    this.retry.clear();
    const due = [...matcher.prompts.values()]
      .filter((seen) => !this.of(seen))
      .map((seen) => ({ seen, reading: seen.reading }));
    if (due.length === 0) return;
    try {
      const listed = (await Promise.all(this.context.agents().map((it) => it.census()))).flat();
      for (const { seen, reading } of due) this.note(seen, reading, listed);
      this.problem = undefined;
      for (const { seen } of due) seen.partner?.onPartner();
      matcher.settle();
    } catch (error) {
      const problem = `A prompt stays at the desk until its folder is known: ${messageOf(error)}`;
      if (problem !== this.problem) log.warn(problem);
      this.problem = problem;
      this.retry.set(retryMs, () => void this.trace());
    }
  }

  /** It only adds, since a prompt can stay on the page after its conversation has stopped. */
  private note(seen: Seen, reading: Reading, listed: Listed[]): void {
    const before = this.traced.get(seen);
    const here = this.context.folders();
    // A step waits only in a turn, but edits are left for review after it.
    const suspects = listed.filter(({ running }) => running || reading.source === "review");
    const folders = suspects.flatMap((it) => (it.folders.length > 0 ? it.folders : [NO_FOLDER]));
    const rivals = suspects.filter(({ folders: [first = ""] }) => !here.includes(first));
    this.traced.set(seen, {
      revision: reading.prompt.revision,
      folders: [...new Set([...(before?.folders ?? []), ...folders])],
      elsewhere:
        before?.elsewhere === true ||
        rivals.some(({ asks }) => asks.some((ask) => mayBeAbout(reading, ask))),
    });
  }
}
