import { coalesce } from "../../../../protocol/coalesce.ts";
import { MINUTE_MS } from "../../../../protocol/limits.ts";
import { messageOf } from "../../../../protocol/parse.ts";
import { realFolder } from "../../../state/folders.ts";
import { Backoff } from "../../../system/backoff.ts";
import { Timer } from "../../../system/timer.ts";
import type { AdapterContext, Delivery, Editor } from "../../adapter.ts";
import type { Endpoint } from "../discovery/index.ts";
import type { Pace } from "../pace.ts";
import { literalPath, samePath, uriToPath } from "../paths.ts";
import { PromptedEdits } from "../review/prompted-edits.ts";
import { Rpc, RpcError, type WriteMethod } from "../rpc/client.ts";
import { SummaryList, SummaryUpdate, type Summaries, type Summary } from "../rpc/schemas.ts";
import { Subscription } from "../rpc/subscription.ts";
import type { Cursors } from "../turns/cursors.ts";
import { parseTurnId } from "../turns/turn-id.ts";
import { ConversationWatcher, type ConversationContext } from "./conversation-watcher.ts";

export interface AntigravityContext extends AdapterContext {
  pace: Pace;
  /** The user's home folder, where the agent keeps its artifacts. */
  home: string;
  editor: Editor | undefined;
  /** When the adapter started. Turns that ended before then are history. */
  since: number;
  cursors: Cursors;
}

interface ServerContext extends AntigravityContext {
  onTurnRequest: ConversationContext["onTurnRequest"];
  /** Nothing listens on the server's port any more, or its token has stopped working. */
  onLost(): void;
}

/** Errors that prove that a call had no effect. */
const REFUSALS =
  /input not registered|run state not found|trajectory not found|already running|neither PlanModel/;
const OFF_FOLDER_EDITS =
  "It would accept the edits of a conversation that has worked in a folder that is off. Review them at the desk first.";
const FROZEN =
  "Antigravity took a prompt and never showed it. Quit it fully and start it again: reloading the window is not enough.";

/** One running language server, and those of its conversations that belong to our workspace. */
export class LanguageServer {
  readonly rpc: Rpc;
  readonly folder: string;
  readonly home: string;
  readonly editor: Editor | undefined;
  /** Subagents are included, each under its own id. */
  readonly conversations = new Map<string, ConversationWatcher>();
  /** Lists the conversations again. */
  readonly refresh = coalesce(() => this.list());
  ready = false;
  readAt: number | undefined;
  /** When the server last refused a call. */
  refusedAt = 0;
  /** How many conversations it lists, in any folder. */
  listedCount = 0;
  /** The server was seen to record a review, so an edit with no such record is really pending. */
  recordsReviews = false;
  readonly promptedEdits = new PromptedEdits();
  /** After a window reload, a server can accept calls and do nothing. A new turn clears this. */
  private frozen = false;
  /** A turn has begun since our last message, which proves that the server is not frozen. */
  private turnSinceMessage = false;
  private listProblem: string | undefined;
  private readonly foundAt = Date.now();
  private activeAt = Date.now();
  /** Conversations that the stream updated during a list call, whose reply may be older. */
  private readonly streamed = new Set<string>();
  /** The latest summary of each conversation, in any folder. */
  private readonly summaries = new Map<string, Summary>();
  /** Subagents, by the id of their root conversation. */
  private readonly subagents = new Map<string, Set<ConversationWatcher>>();
  private realPaths = new Map<string, string>();
  private stream: Subscription<SummaryUpdate> | undefined;
  private readonly timer = new Timer();
  private readonly backoff = new Backoff(250);
  private stopped = false;

  constructor(
    endpoint: Endpoint,
    readonly context: ServerContext,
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

  /** Why no message may be sent, if it would accept edits from work in a folder that is off. */
  offFolderRefusal(conversations: Iterable<ConversationWatcher>): string | undefined {
    const held = [...conversations].some(({ id }) => this.context.offFolderOf?.(id));
    return held && this.recordsReviews ? OFF_FOLDER_EDITS : undefined;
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
  async deliver(method: WriteMethod, body: object): Promise<Delivery> {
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
      const clientError = typeof status === "number" && status >= 400 && status < 500;
      const refused = status === "unsent" || clientError || REFUSALS.test(message);
      if (refused) this.refusedAt = Date.now();
      return refused ? { kind: "refused", detail: message } : { kind: "unknown" };
    }
  }

  /** If the conversation is gone, reports the turn as stopped, so that the relay can close it. */
  resume(id: string, turn: string): void {
    const [conversation, parsed] = [this.conversations.get(id), parseTurnId(turn)];
    const own = conversation?.source.conversation === id;
    if (own && parsed) return conversation.resume(parsed);
    if (conversation?.busy) return;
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

  private subscribe(): Subscription<SummaryUpdate> {
    return new Subscription({
      rpc: this.rpc,
      method: "JetboxSubscribeToSummaries",
      request: {},
      message: SummaryUpdate,
      onMessage: ({ updates }) => {
        const changed = new Map(Object.entries(updates).filter(([, summary]) => summary));
        for (const id of changed.keys()) this.streamed.add(id);
        this.takeAll(changed);
      },
      onChange: () => void this.refresh(),
    });
  }

  private takeList(summaries: Summaries): void {
    this.realPaths = new Map();
    this.listProblem = undefined;
    this.listedCount = Object.keys(summaries).length;
    const changed = new Map<string, Summary | undefined>();
    for (const id of new Set([...this.summaries.keys(), ...Object.keys(summaries)])) {
      const summary = summaries[id];
      if (!summary && id in summaries) {
        this.listProblem = "Antigravity listed a conversation in an unknown shape.";
      } else if (!this.streamed.has(id)) {
        changed.set(id, summary);
      }
    }
    this.takeAll(changed);
  }

  /** Undefined stands for a conversation that is listed no more. */
  private takeAll(changed: Map<string, Summary | undefined>): void {
    for (const [id, summary] of changed) {
      if (summary) this.summaries.set(id, summary);
      else this.summaries.delete(id);
    }
    // Subagents go first, since their parent's turn is over only when theirs are.
    for (const [id, summary] of changed) if (summary?.parent) this.take(id, summary);
    for (const [id, summary] of changed) if (!summary?.parent) this.take(id, summary);
  }

  /** The conversation, then its listed ancestors. The last is the root, which has the thread. */
  private lineageOf(id: string): string[] {
    const lineage = [id];
    let parent = this.summaries.get(id)?.parent ?? "";
    while (this.summaries.has(parent) && !lineage.includes(parent)) {
      lineage.push(parent);
      parent = this.summaries.get(parent)?.parent ?? "";
    }
    return lineage;
  }

  /** A conversation belongs to its root's first folder, so one that spans two gets one thread. */
  private take(id: string, summary: Summary | undefined): void {
    const lineage = this.lineageOf(id);
    const rootId = lineage.at(-1) ?? id;
    const uris = lineage.toReversed().flatMap((each) => this.summaries.get(each)?.folderUris ?? []);
    const folders = [...new Set(uris.map((uri) => this.realPath(uri)))];
    const ours = summary !== undefined && samePath(folders[0] ?? "", this.folder);
    const before = this.conversations.get(id);
    if (before && (!ours || before.source.conversation !== rootId)) this.remove(before);
    if (!ours) return;

    const known = this.conversations.get(id);
    if (summary.running || summary.stepCount !== known?.summary.stepCount)
      this.activeAt = Date.now();
    if (known) return known.update(summary, folders);
    // A subagent with an unlisted parent is watched only while it runs, for its requests.
    if (summary.parent !== "" && rootId === id && !summary.running) return;
    const conversation = new ConversationWatcher(id, summary, folders, this.contextFor(id, rootId));
    this.conversations.set(id, conversation);
    if (rootId !== id) {
      this.subagents.set(rootId, (this.subagents.get(rootId) ?? new Set()).add(conversation));
    }
  }

  private remove(conversation: ConversationWatcher): void {
    const rootId = conversation.source.conversation;
    const siblings = this.subagents.get(rootId);
    siblings?.delete(conversation);
    if (siblings?.size === 0) this.subagents.delete(rootId);
    this.conversations.delete(conversation.id);
    conversation.follower.deleted();
    conversation.abandon();
  }

  private contextFor(id: string, rootId: string): ConversationContext {
    const { context, rpc, refresh } = this;
    const onRead = (worked: boolean): void => this.onRead(worked);
    const shared = { ...context, rpc, refresh, onRead };
    if (rootId === id) {
      return {
        ...shared,
        subagents: () => [...(this.subagents.get(id) ?? [])],
        onEvent: (source, event) => {
          if (event.type === "turn_start") {
            this.turnSinceMessage = true;
            this.setFrozen(false);
          }
          context.onEvent(source, event);
        },
      };
    }
    // A subagent talks to its parent, so the thread gets only its requests and what came of them.
    return {
      ...shared,
      cursors: undefined,
      subagents: () => [],
      root: {
        id: rootId,
        title: () => this.summaries.get(rootId)?.title ?? "",
        find: () => this.conversations.get(rootId),
      },
      onEvent: (source, event) => event.type === "ran" && context.onEvent(source, event),
      onProgress: () => {},
      onTurnRequest: () => {},
    };
  }

  private onRead(worked: boolean): void {
    if (this.stopped) return;
    // Listing shows whether the whole server has gone, or only this conversation.
    if (!worked) return void this.refresh();
    this.readAt = Date.now();
    this.context.onHealth();
  }

  /** A URI that is no path stays as it is, and so is never an enabled folder. */
  realPath(uri: string): string {
    let real = this.realPaths.get(uri);
    if (real === undefined) {
      const path = uriToPath(uri) ?? literalPath(uri);
      real = path === undefined ? uri : realFolder(path);
      this.realPaths.set(uri, real);
    }
    return real;
  }
}
