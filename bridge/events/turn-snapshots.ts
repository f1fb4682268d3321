// Takes a snapshot at each turn's start and end, and adds what changed to the end's event.
import { existsSync } from "node:fs";
import { setImmediate as nextTick } from "node:timers/promises";
import type { TurnChanges } from "../../protocol/changes.ts";
import { HOUR_MS, MINUTE_MS, SECOND_MS } from "../../protocol/limits.ts";
import { messageOf } from "../../protocol/parse.ts";
import type { AgentEvent, ConversationSource, UndoNotice } from "../agents/adapter.ts";
import type { AgentContext } from "../agents/context.ts";
import { isInside } from "../system/paths.ts";
import { within } from "../system/timer.ts";
import type { Checkout } from "../workspace/actions/action.ts";
import { checkoutFor } from "../workspace/actions/checkout.ts";
import { isCheckoutLocked } from "../workspace/actions/lock.ts";
import { isGitInstalled } from "../workspace/git/run.ts";
import type { TakenSnapshot } from "../workspace/snapshots/take.ts";
import {
  isTurnRunning,
  TurnRecords,
  type TurnRecord,
} from "../workspace/snapshots/turn-records.ts";

type Context = Pick<AgentContext, "home" | "folders" | "workspace" | "ref" | "timing" | "log">;
type Event<Type> = Extract<AgentEvent, { type: Type }>;
type Ending = Pick<Event<"turn_end">, "turn" | "end" | "tookMs">;
type Attempt = TakenSnapshot | { problem: string };

/** A turn that runs, as far as this bridge knows. */
interface OpenTurn {
  id: string;
  /** Resolves once its first snapshot is on record. */
  started?: Promise<void>;
  /** It was followed from its start. Otherwise its end may be reported long after it happened. */
  watched: boolean;
  seenAt: number;
}

/** How long a snapshot that was taken for a prompt waits for the prompt's turn to start. */
const PREPARED_MS = 2 * MINUTE_MS;
/** A snapshot that began with a conversation serves its first prompt only if that follows so soon. */
const EARLY_MS = 500;
/** An agent's own times are this rough, and its last write may land just after it says it is done. */
const END_SLACK_MS = 2 * SECOND_MS;
/** With changes from this long after a turn ended, a snapshot says too little about the turn. */
const END_LIMIT_MS = HOUR_MS;
const MISSED_END = "No bridge saw it end, and the files have changed since.";

/** For one agent in one workspace. Without git it does nothing. */
export class TurnSnapshots {
  private readonly open = new Map<string, OpenTurn>();
  private readonly prepared = new Map<
    string,
    { attempt: Promise<Attempt>; prompt: string; at: number }
  >();

  private early: { attempt: Promise<Attempt>; folder: string; at: number } | undefined;

  constructor(private readonly context: Context) {}

  /** For a conversation that is being opened: begins the snapshot that its prompt would wait for. */
  async beforeStart(): Promise<void> {
    // Starting git blocks this thread, so the call to the agent goes out first.
    await nextTick();
    const { home } = this.context;
    const checkout = this.checkout("");
    if (!checkout) return;
    const { folder } = checkout;
    if (isTurnRunning(home, folder) || isCheckoutLocked(home, folder)) return;
    this.early = { attempt: take(checkout), folder, at: Date.now() };
  }

  /** For a prompt that is about to be sent: takes the first snapshot of the turn that it will start. */
  async beforePrompt(conversation: string, prompt: string, savedFiles: boolean): Promise<void> {
    const checkout = this.checkout(conversation);
    if (!checkout || !existsSync(checkout.folder)) return;
    const { early } = this;
    this.early = undefined;
    const fresh = early?.folder === checkout.folder && Date.now() - early.at < EARLY_MS;
    const attempt = fresh && !savedFiles ? early.attempt : take(checkout);
    this.prepared.set(conversation, { attempt, prompt: prompt.trim(), at: Date.now() });
    await within(this.context.timing.snapshotMs, attempt);
  }

  /** Resolves once the running turn has its first snapshot, or an agent has waited long enough. */
  async started(conversation: string): Promise<void> {
    await within(this.context.timing.snapshotMs, this.open.get(conversation)?.started);
  }

  start({ conversation, folders }: ConversationSource, event: Event<"turn_start">): void {
    const id = event.turn;
    const checkout = this.checkout(conversation);
    if (!checkout) return;
    const records = this.records(conversation);
    const earlier = records.read().turns;
    const known = earlier.find((turn) => turn.id === id);
    const previous = this.open.get(conversation);
    // An adapter may report a turn again, and two bridges may both report it.
    if (known?.endedAt !== undefined || previous?.id === id) return;
    if (previous) void this.end(conversation, { turn: previous.id, end: "stopped", tookMs: 0 });

    const startedAt = typeof event.startedAt === "number" ? event.startedAt : Date.now();
    const dueAt = event.startedAt === "unknown" ? (earlier.at(-1)?.endedAt ?? 0) : startedAt;
    const seen = { pid: process.pid, at: known?.seen.at ?? Date.now() };
    const spansOthers = folders.some((it) => !isInside(checkout.workspace, it)) || undefined;
    this.save(() =>
      records.change(({ turns }) => {
        for (const turn of turns) {
          if (turn.id === id) turn.seen = seen;
          else if (turn.startedAt < startedAt) turn.endedAt ??= turn.seen.at;
        }
        if (turns.some((turn) => turn.id === id)) return;
        turns.push({ id, folder: checkout.folder, startedAt, seen, spansOthers });
      }),
    );
    const attempt =
      this.takePrepared(conversation, event.prompt) ??
      (known?.start === undefined ? take(checkout) : undefined);
    const started = Promise.resolve(attempt).then((first) => {
      if (first) this.save(() => records.changeTurn(id, (turn) => recordStart(turn, first, dueAt)));
    });
    const watched = !known || Date.now() - startedAt < END_SLACK_MS;
    this.open.set(conversation, { id, started, watched, seenAt: watched ? Date.now() : 0 });
  }

  /** The relay holds this turn as running, which may have begun under a bridge that has gone since. */
  resume(conversation: string, id: string): void {
    this.save(() =>
      this.records(conversation).changeTurn(id, (turn) => {
        if (turn.endedAt === undefined) turn.seen.pid = process.pid;
      }),
    );
  }

  /** The turn has shown that it still runs. That is saved only now and then. */
  progress(conversation: string, id: string): void {
    const open = this.open.get(conversation) ?? { id, watched: false, seenAt: 0 };
    if (open.id !== id || Date.now() - open.seenAt < MINUTE_MS) return;
    this.open.set(conversation, { ...open, seenAt: Date.now() });
    this.save(() =>
      this.records(conversation).changeTurn(id, (turn) => {
        if (turn.endedAt === undefined) turn.seen = { pid: process.pid, at: Date.now() };
      }),
    );
  }

  /** Undefined at once for a turn that has no record, and later for one that changed nothing. */
  end(conversation: string, event: Ending): Promise<TurnChanges | undefined> | undefined {
    const open =
      this.open.get(conversation)?.id === event.turn ? this.open.get(conversation) : undefined;
    if (open) this.open.delete(conversation);
    const checkout = this.checkout(conversation);
    const records = this.records(conversation);
    const turn = checkout && records.find(event.turn);
    if (!checkout || !turn) return undefined;
    if (turn.summary) return Promise.resolve(worthSending(turn.summary));

    const endedAt = turn.endedAt ?? (open?.watched ? Date.now() : unwatchedEndOf(turn, event));
    this.save(() => records.changeTurn(turn.id, (it) => (it.endedAt = endedAt)));
    return Promise.all([take(checkout), open?.started])
      .then(([last]) => finish(checkout, records, turn.id, last))
      .then(worthSending, (error: unknown) => ({ problem: messageOf(error) }));
  }

  notice(conversation: string): UndoNotice | undefined {
    const records = this.records(conversation);
    const { notices } = records.read();
    if (notices.length === 0) return undefined;
    const setTold = (isTold: boolean): void =>
      this.save(() =>
        records.change((record) => {
          const later = record.notices.filter((notice) => !notices.includes(notice));
          record.notices = isTold ? later : [...notices, ...later];
        }),
      );
    return { text: notices.join("\n"), setTold };
  }

  /** Only for the very prompt that it was taken for, since that one may never have arrived. */
  private takePrepared(conversation: string, prompt: string): Promise<Attempt> | undefined {
    const prepared = this.prepared.get(conversation);
    this.prepared.delete(conversation);
    const fits = prepared?.prompt === prompt.trim() && Date.now() - prepared.at < PREPARED_MS;
    return fits ? prepared.attempt : undefined;
  }

  private checkout(conversation: string): Checkout | undefined {
    const { context } = this;
    if (!existsSync(context.workspace.folder) || !isGitInstalled()) return undefined;
    return checkoutFor(context, { ...context.ref, conversation });
  }

  private records(conversation: string): TurnRecords {
    return new TurnRecords(this.context.home, { ...this.context.ref, conversation });
  }

  /** A full disk costs a turn its snapshot, and nothing more. */
  private save(write: () => void): void {
    try {
      write();
    } catch (error) {
      this.context.log.warn(`A turn's snapshot was not saved: ${messageOf(error)}`);
    }
  }
}

function take(checkout: Checkout): Promise<Attempt> {
  return import("../workspace/snapshots/take.ts")
    .then(({ takeSnapshot }) => takeSnapshot(checkout))
    .catch((error: unknown) => ({ problem: messageOf(error) }));
}

/** Of two bridges' snapshots, the first stands unless only the second was in time. */
function recordStart(turn: TurnRecord, first: Attempt, dueAt: number): void {
  if ("problem" in first) {
    if (turn.start === undefined) turn.problem = first.problem;
    return;
  }
  const late = Math.floor(first.changedAt) > dueAt || undefined;
  if (turn.start !== undefined && (late || !turn.late || turn.summary)) return;
  Object.assign(turn, { start: first.id, late, problem: undefined });
}

/** An adapter says `paused` or `stopped` also of an end that it did not see, and cannot date. */
function unwatchedEndOf({ startedAt, seen }: TurnRecord, { end, tookMs }: Ending): number {
  const reported = end === "paused" || end === "stopped" ? 0 : startedAt + tookMs;
  return Math.min(Date.now(), Math.max(seen.at, reported));
}

async function finish(
  checkout: Checkout,
  records: TurnRecords,
  id: string,
  last: Attempt,
): Promise<TurnChanges> {
  const { overlapsOf, summarizeTurn } = await import("../workspace/snapshots/history.ts");
  const turn = records.find(id);
  if (!turn || turn.summary) return turn?.summary ?? {};
  const { start, endedAt = 0 } = turn;
  if ("problem" in last) turn.problem ??= last.problem;
  else if (start === undefined)
    turn.problem ??= "Its bridge stopped before the first one was taken.";
  else if (last.changedAt > endedAt + END_LIMIT_MS) turn.problem = MISSED_END;
  else {
    const late = last.changedAt > endedAt + END_SLACK_MS;
    turn.end = last.id;
    turn.overlaps = late ? [[start, last.id]] : overlapsOf(checkout, turn, start, last.id);
  }
  const { problem, end, overlaps } = turn;
  const summary = problem === undefined ? await summarizeTurn(checkout, turn) : { problem };
  records.changeTurn(id, (it) => {
    if (!it.summary) Object.assign(it, { problem, end, overlaps, summary });
  });
  return summary;
}

function worthSending(summary: TurnChanges): TurnChanges | undefined {
  const { totals, late, omitted, problem } = summary;
  return totals?.files || late || omitted || problem ? summary : undefined;
}
