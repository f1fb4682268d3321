import type * as z from "zod";
import { MINUTE_MS } from "../../../protocol/limits.ts";
import { messageOf } from "../../../protocol/parse.ts";
import { Backoff } from "../../backoff.ts";
import { coalesce } from "../../coalesce.ts";
import { realFolder } from "../../state/folders.ts";
import { Timer } from "../../timer.ts";
import type { AdapterContext, Delivery, Editor } from "../adapter.ts";
import { Conversation } from "./conversation.ts";
import type { Endpoint } from "./discovery/index.ts";
import type { Pace } from "./pace.ts";
import { samePath, uriToPath } from "./paths.ts";
import { Rpc, RpcError, type Streamed, type Write } from "./rpc.ts";
import { Subscription } from "./subscription.ts";
import { parseTurnId, type TurnWait } from "./turns/turn-id.ts";
import { SummaryList, SummaryUpdate, type Summaries, type Summary } from "./wire.ts";

export interface Setting {
  pace: Pace;
  /** The user's home folder, where the agent keeps its artifacts. */
  home: string;
  editor: Editor | undefined;
  /** When the adapter started. */
  since: number;
}

interface Context extends AdapterContext, Setting {
  onTurnWait(conversation: string, wait: TurnWait): void;
  /** Nothing listens on its port any more, or its token has stopped working. */
  onLost(): void;
}

const NOT_TAKEN =
  /input not registered|run state not found|trajectory not found|already running|neither PlanModel/;
const FROZEN =
  "Antigravity took a prompt and never showed it. Quit it fully and start it again: reloading the window is not enough.";

/** One running language server, and those of its conversations that belong to our workspace. */
export class LanguageServer {
  readonly rpc: Rpc;
  readonly folder: string;
  readonly home: string;
  readonly editor: Editor | undefined;
  readonly conversations = new Map<string, Conversation>();
  /** Lists the conversations again. */
  readonly refresh = coalesce(() => this.list());
  ready = false;
  readAt: number | undefined;
  /** When it last turned an answer away. */
  refusedAt = 0;
  /** How many conversations it lists, in any folder. */
  listed = 0;
  /** It has had a conversation that names no folder, or was deleted, and may have left edits. */
  strays = false;
  /** After a window reload it can answer every call and do nothing. A new turn clears this. */
  private frozen = false;
  /** A turn has begun since our last message, so it is not frozen, whatever became of that. */
  private turnSinceMessage = false;
  private listProblem: string | undefined;
  private readonly foundAt = Date.now();
  private activeAt = Date.now();
  private readonly missingStreams = new Set<Streamed>();
  /** Conversations that the stream has spoken of since the running list call began. */
  private readonly streamed = new Set<string>();
  private realPaths = new Map<string, string>();
  private stream: Subscription<z.infer<typeof SummaryUpdate>> | undefined;
  private readonly timer = new Timer();
  private readonly backoff = new Backoff(250);
  private stopped = false;

  constructor(
    endpoint: Endpoint,
    private readonly context: Context,
  ) {
    this.rpc = new Rpc(endpoint, context.pace.callMs);
    ({ folder: this.folder, home: this.home, editor: this.editor } = context);
    void this.refresh();
  }

  get starting(): boolean {
    return Date.now() - this.foundAt < this.context.pace.startingMs;
  }

  get problem(): string | undefined {
    const conversations = [...this.conversations.values()];
    const unreadable = this.listProblem ?? conversations.find(({ problem }) => problem)?.problem;
    return unreadable ?? (this.frozen ? FROZEN : undefined);
  }

  setFrozen(frozen: boolean): void {
    if (frozen === this.frozen || (frozen && this.turnSinceMessage)) return;
    this.frozen = frozen;
    this.context.onHealth();
  }

  async refreshOrThrow(): Promise<void> {
    await this.refresh();
    if (!this.ready) throw new Error("Antigravity's conversations cannot be listed");
  }

  /** Makes one call, and never throws. A method that this build lacks is `declined`. */
  async deliver(method: Write, body: object): Promise<Delivery> {
    if (method === "SendUserCascadeMessage") this.turnSinceMessage = false;
    try {
      await this.rpc.write(method, body);
      return { kind: "accepted" };
    } catch (error) {
      if (!(error instanceof RpcError)) return { kind: "unknown" };
      const { status, message } = error;
      if (status === 404) {
        return { kind: "refused", cause: "declined", detail: `This Antigravity has no ${method}.` };
      }
      const turnedAway = typeof status === "number" && status >= 400 && status < 500;
      const refused = status === "unsent" || turnedAway || NOT_TAKEN.test(message);
      if (refused) this.refusedAt = Date.now();
      return refused ? { kind: "refused", detail: message } : { kind: "unknown" };
    }
  }

  resume(id: string, turn: string): void {
    const [conversation, parsed] = [this.conversations.get(id), parseTurnId(turn)];
    if (conversation && parsed) return conversation.resume(parsed);
    if (!this.ready || this.starting) return;
    const gone = { conversation: id, title: "", folders: [] };
    this.context.onEvent(gone, { type: "turn_end", turn, end: "stopped", tookMs: 0 });
  }

  stop(): void {
    this.stopped = true;
    this.ready = false;
    this.timer.stop();
    this.stream?.stop();
    for (const conversation of this.conversations.values()) conversation.stop();
    this.rpc.close();
  }

  private async list(): Promise<void> {
    if (this.stopped) return;
    this.streamed.clear();
    let delayMs: number;
    try {
      const listed = await this.rpc.read("GetAllCascadeTrajectories", {}, SummaryList);
      if (this.stopped) return;
      this.takeList(listed.trajectorySummaries);
      this.ready = true;
      this.readAt = Date.now();
      this.backoff.reset();
      this.stream ??= this.subscribe();
      delayMs = this.pollDelay();
    } catch (error) {
      if (this.stopped) return;
      if (error instanceof RpcError && (error.status === "unsent" || error.status === 401)) {
        return this.context.onLost();
      }
      this.ready = false;
      this.listProblem = `Antigravity's conversations could not be listed: ${messageOf(error)}`;
      delayMs = this.backoff.next(this.context.pace.searchMs);
    }
    this.timer.set(delayMs, () => void this.refresh());
    this.context.onHealth();
  }

  private pollDelay(): number {
    const { pace } = this.context;
    if (this.stream?.live) return pace.safetyMs;
    return Date.now() - this.activeAt < MINUTE_MS ? pace.listMs : pace.idleListMs;
  }

  private subscribe(): Subscription<z.infer<typeof SummaryUpdate>> {
    return new Subscription({
      rpc: this.rpc,
      method: "JetboxSubscribeToSummaries",
      request: {},
      message: SummaryUpdate,
      missing: this.missingStreams,
      onMessage: ({ updates }) => {
        for (const [id, summary] of Object.entries(updates)) {
          if (!summary) continue;
          this.streamed.add(id);
          this.take(id, summary);
        }
      },
      onChange: () => void this.refresh(),
    });
  }

  private takeList(summaries: Summaries): void {
    this.realPaths = new Map();
    this.listProblem = undefined;
    this.listed = Object.keys(summaries).length;
    for (const id of new Set([...this.conversations.keys(), ...Object.keys(summaries)])) {
      const summary = summaries[id];
      if (!summary && id in summaries) {
        this.listProblem = "Antigravity listed a conversation in an unknown shape.";
      } else if (!this.streamed.has(id)) {
        this.take(id, summary);
      }
    }
  }

  /** A conversation belongs to its first folder, so one that spans two still gets one thread. */
  private take(id: string, summary: Summary | undefined): void {
    const known = this.conversations.get(id);
    const folders = [...new Set(summary?.folderUris.map((uri) => this.realPath(uri)))];
    if (folders.length === 0 && (summary ?? known?.summary)?.stepCount) this.strays = true;
    if (!summary || !samePath(folders[0] ?? "", this.folder, process.platform)) {
      this.conversations.delete(id);
      known?.follower.vanish();
      return known?.abandon();
    }
    if (summary.running || summary.stepCount !== known?.summary.stepCount)
      this.activeAt = Date.now();
    if (known) return known.update(summary, folders);
    const { rpc, missingStreams } = this;
    const onRead = (worked: boolean): void => this.onRead(worked);
    const onEvent: Context["onEvent"] = (source, event) => {
      if (event.type === "turn_start") {
        this.turnSinceMessage = true;
        this.setFrozen(false);
      }
      this.context.onEvent(source, event);
    };
    const context = { ...this.context, rpc, missingStreams, onRead, onEvent };
    this.conversations.set(id, new Conversation(id, summary, folders, context));
  }

  private onRead(worked: boolean): void {
    if (this.stopped) return;
    // The list tells a server that has gone from a conversation that has.
    if (!worked) return void this.refresh();
    this.readAt = Date.now();
    this.context.onHealth();
  }

  /** A URI that is no path stays as it is, and so is never an enabled folder. */
  realPath(uri: string): string {
    let real = this.realPaths.get(uri);
    if (real === undefined) {
      const path = uriToPath(uri, process.platform);
      real = path === undefined ? uri : realFolder(path);
      this.realPaths.set(uri, real);
    }
    return real;
  }
}
