// The adapter for Antigravity, whose language server keeps each conversation as a list of steps.
// `discovery/` finds the server, `rpc/` calls it, and `watch/` decides when to read which steps
// (`steps/`). A step that waits becomes a request (`requests/`), and the others become the events
// of a turn (`turns/`). `commands/` sends prompts, and `review/` accepts or rejects edits.
import { setTimeout as pause } from "node:timers/promises";
import { coalesce } from "../../../protocol/coalesce.ts";
import type { Model } from "../../../protocol/conversation.ts";
import { Backoff } from "../../system/backoff.ts";
import { Timer } from "../../system/timer.ts";
import type {
  Adapter,
  Agent,
  Editor,
  AgentHealth,
  ListedConversation,
  AgentCommand,
  PreparedCommand,
  RequestStatus,
  EditorAccess,
  RequestId,
} from "../adapter.ts";
import { isTurnRunning } from "../../workspace/snapshots/turn-records.ts";
import { listAllConversations } from "./all-conversations.ts";
import { prepareCommand, showsStop } from "./commands/index.ts";
import { listModels } from "./commands/models.ts";
import { showsPrompt } from "./commands/prompt.ts";
import { discover, systemHost, type Host, type DiscoveredServer } from "./discovery/index.ts";
import { examine } from "./examine.ts";
import { AntigravityHistory } from "./history.ts";
import { PACE, type Pace } from "./pace.ts";
import { parseStepRequestId } from "./requests/id.ts";
import { GONE, readTurnRequest, readStepRequest } from "./requests/read.ts";
import { probeWithin } from "./rpc/client.ts";
import { Cursors } from "./turns/cursors.ts";
import { parseTurnRequestId, type TurnRequestId } from "./turns/turn-id.ts";
import { LanguageServer, type AntigravityContext } from "./watch/language-server.ts";

const GOOGLE_EXTENSION = "google.google-antigravity";

export function installedAntigravity(access: EditorAccess): Agent {
  const hubExports = (): unknown => access.exportsOf?.(GOOGLE_EXTENSION);
  return antigravity({ ...systemHost(), hubExports }, { editor: access.editor });
}

export function antigravity(
  host: Host,
  { pace, editor }: { pace?: Partial<Pace>; editor?: Editor } = {},
): Agent {
  const paced = { ...PACE, ...pace };
  return {
    id: "antigravity",
    name: "Antigravity",
    examine: (folder) => examine(folder, host, paced),
    start(context) {
      const [since, cursors] = [Date.now(), new Cursors(context)];
      const shared = { ...context, pace: paced, home: host.home, editor, since, cursors };
      return new Antigravity(shared, host);
    },
  };
}

/** Finds this workspace's language servers, and finds them again when they restart. */
class Antigravity implements Adapter {
  readonly history: AntigravityHistory;
  private readonly servers = new Map<string, LanguageServer>();
  private readonly search = coalesce(() => this.searchNow());
  private readonly timer = new Timer();
  private readonly backoff = new Backoff(250);
  private searchProblem: string | undefined;
  private searchHint: string | undefined;
  private unused: boolean | undefined;
  private readAt: number | undefined;
  private reportedHealth: AgentHealth = { ready: false };
  private stopped = false;

  constructor(
    private readonly context: AntigravityContext,
    private readonly host: Host,
  ) {
    this.history = new AntigravityHistory(context, (conversation) =>
      this.serverFor({ conversation }),
    );
    void this.search();
  }

  health(): AgentHealth {
    const servers = [...this.servers.values()];
    const found = servers.length > 0;
    return {
      ready: servers.some(({ ready }) => ready),
      problem: found ? servers.find(({ problem }) => problem)?.problem : this.searchProblem,
      hint: found ? undefined : this.searchHint,
      unused: this.unused,
      readAt: this.readAt,
    };
  }

  async readRequest({ conversation, wait }: RequestId): Promise<RequestStatus> {
    const [stepId, turnId] = [parseStepRequestId(wait), parseTurnRequestId(wait)];
    const statuses = await Promise.all(
      this.ranked().map(async (server) => {
        if (turnId) return readTurnRequest(server, conversation, turnId);
        return stepId ? readStepRequest(server, conversation, stepId) : GONE;
      }),
    );
    const [best] = statuses.sort((a, b) => weight(b) - weight(a));
    return best ?? { kind: "unreadable", detail: "Antigravity is not running" };
  }

  resume(conversation: string, turn: string): void {
    this.ranked(conversation)[0]?.resume(conversation, turn);
  }

  async prepare(command: AgentCommand): Promise<PreparedCommand> {
    const { stateHome, folder } = this.context;
    const due = command.kind === "start" && (command.worktree ?? isTurnRunning(stateHome, folder));
    return prepareCommand(this.serverFor(command), due ? { ...command, worktree: true } : command);
  }

  async verify(command: AgentCommand, mark: string, last: boolean): Promise<boolean> {
    const server = this.serverFor(command);
    if (command.kind === "start") return false;
    if (command.kind === "stop") return showsStop(server, command);
    const shown = await showsPrompt(server, command, mark, last);
    if (shown || last) server.setFrozen(!shown);
    return shown;
  }

  async models(): Promise<Model[]> {
    return (await listModels(this.serverFor({}).rpc)).map(({ model }) => model);
  }

  async listAllConversations(): Promise<ListedConversation[]> {
    if (this.servers.size === 0) throw new Error("Antigravity is not running");
    return (await Promise.all(this.ranked().map(listAllConversations))).flat();
  }

  stop(): void {
    this.stopped = true;
    this.timer.stop();
    for (const server of this.servers.values()) server.stop();
  }

  /** Best first for this conversation. A server that refused a call may hold a stale copy. */
  private ranked(id = ""): LanguageServer[] {
    const steps = (server: LanguageServer): number =>
      server.conversations.get(id)?.summary.stepCount ?? -1;
    const busy = (server: LanguageServer): number =>
      Number(server.conversations.get(id)?.busy === true);
    return [...this.servers.values()].sort(
      (a, b) => steps(b) - steps(a) || a.refusedAt - b.refusedAt || busy(b) - busy(a),
    );
  }

  private serverFor({ conversation }: { kind?: string; conversation?: string }): LanguageServer {
    const server = this.ranked(conversation).find(({ ready }) => ready);
    if (!server) throw new Error("Antigravity is not running");
    return server;
  }

  /** Reports a plan or a review. No later step would bring it up, so a failed read is retried. */
  private async reportTurnRequest(
    server: LanguageServer,
    conversation: string,
    id: TurnRequestId,
  ): Promise<void> {
    const backoff = new Backoff(250);
    while (!this.stopped && [...this.servers.values()].includes(server)) {
      const status = await readTurnRequest(server, conversation, id);
      if (status.kind === "waiting" && !this.stopped) this.context.onWaiting(status.request);
      if (status.kind !== "unreadable") return;
      await pause(backoff.next(this.context.pace.safetyMs), undefined, { ref: false });
    }
  }

  private async searchNow(): Promise<void> {
    const { folder, pace } = this.context;
    const found = await discover(folder, this.host, probeWithin(pace.probeMs));
    if (this.stopped) return;
    this.searchProblem = found.problem;
    this.searchHint = found.hint;
    this.unused = this.readAt === undefined && found.noEditor;
    const current = new Map(found.servers.map((server) => [keyOf(server), server]));
    for (const [key, server] of this.servers) {
      // A server that still answers is kept, even if one search missed it.
      if (!current.has(key) && !server.ready && server.problem) this.drop(key);
    }
    for (const [key, server] of current) if (!this.servers.has(key)) this.add(key, server);
    this.searchLater();
    this.reportHealth();
  }

  private searchLater(): void {
    const maxMs = this.health().ready ? this.context.pace.rescanMs : this.context.pace.searchMs;
    this.timer.set(this.backoff.next(maxMs), () => void this.search());
  }

  private add(key: string, found: DiscoveredServer): void {
    const { context } = this;
    context.log.info(`Found Antigravity for ${context.folder} (by ${found.source}).`);
    const server: LanguageServer = new LanguageServer(found, {
      ...context,
      onTurnRequest: (conversation, id) => void this.reportTurnRequest(server, conversation, id),
      onHealth: () => {
        this.readAt = server.readAt ?? this.readAt;
        this.reportHealth();
      },
      onLost: () => {
        if (server.readAt !== undefined) this.backoff.reset();
        this.searchProblem = "Antigravity's language server has stopped. Looking for it again.";
        this.drop(key);
        this.searchLater();
        this.reportHealth();
      },
    });
    this.servers.set(key, server);
  }

  private drop(key: string): void {
    const server = this.servers.get(key);
    this.servers.delete(key);
    server?.stop();
    for (const conversation of server?.conversations.values() ?? []) conversation.abandon();
  }

  private reportHealth(): void {
    const health = this.health();
    const before = this.reportedHealth;
    if (health.ready === before.ready && health.problem === before.problem) return;
    // Someone who runs only a terminal agent has nothing to mend.
    const lead = health.unused ? "Only if you use Antigravity:" : "";
    if (health.problem !== undefined)
      this.context.log.warn([lead, health.problem, health.hint].join(" ").trim());
    this.reportedHealth = health;
    if (before.ready && !health.ready) this.searchLater();
    this.context.onHealth();
  }
}

function keyOf({ port, token }: DiscoveredServer): string {
  return `${port} ${token}`;
}

/**
 * Which server to believe. Another window's can hold a stale copy, which shows a waiting step as
 * cancelled or an answered one as waiting. So a recorded answer wins, and "gone" needs them all.
 */
function weight(status: RequestStatus): number {
  const kind = status.kind === "ended" ? status.ending.kind : status.kind;
  return ["gone", "unreadable", "inferred", "misfired", "waiting", "recorded"].indexOf(kind);
}
