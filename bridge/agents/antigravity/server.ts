import type * as z from "zod";
import { MINUTE_MS } from "../../../protocol/limits.ts";
import { messageOf } from "../../../protocol/parse.ts";
import { Backoff } from "../../backoff.ts";
import { coalesce } from "../../coalesce.ts";
import { realFolder } from "../../state/folders.ts";
import { Timer } from "../../timer.ts";
import type { AdapterContext } from "../adapter.ts";
import { Conversation } from "./conversation.ts";
import type { Endpoint } from "./discovery/index.ts";
import type { Pace } from "./pace.ts";
import { samePath, uriToPath } from "./paths.ts";
import { Rpc, RpcError, type Streamed } from "./rpc.ts";
import { Subscription } from "./subscription.ts";
import { SummaryList, SummaryUpdate, type Summaries, type Summary } from "./wire.ts";

interface Context extends Pick<AdapterContext, "folder" | "onWaiting" | "onMissing" | "onHealth"> {
  pace: Pace;
  /** Nothing listens on its port any more, or its token has stopped working. */
  onLost(): void;
}

/** One running language server, and those of its conversations that belong to our workspace. */
export class LanguageServer {
  readonly rpc: Rpc;
  readonly folder: string;
  readonly conversations = new Map<string, Conversation>();
  /** Lists the conversations again. */
  readonly refresh = coalesce(() => this.list());
  ready = false;
  readAt: number | undefined;
  /** When it last turned an answer away. */
  refusedAt = 0;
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
    this.folder = context.folder;
    void this.refresh();
  }

  get starting(): boolean {
    return Date.now() - this.foundAt < this.context.pace.startingMs;
  }

  get problem(): string | undefined {
    const conversations = [...this.conversations.values()];
    return this.listProblem ?? conversations.find(({ problem }) => problem)?.problem;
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
    if (!summary || !samePath(folders[0] ?? "", this.folder, process.platform)) {
      this.conversations.delete(id);
      return known?.abandon();
    }
    if (summary.running) this.activeAt = Date.now();
    if (known) return known.update(summary, folders);
    const { rpc, missingStreams } = this;
    const onRead = (worked: boolean): void => this.onRead(worked);
    const context = { ...this.context, rpc, missingStreams, onRead };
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
  private realPath(uri: string): string {
    let real = this.realPaths.get(uri);
    if (real === undefined) {
      const path = uriToPath(uri, process.platform);
      real = path === undefined ? uri : realFolder(path);
      this.realPaths.set(uri, real);
    }
    return real;
  }
}
