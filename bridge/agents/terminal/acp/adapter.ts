import { setImmediate as nextTick } from "node:timers/promises";
import { commandCalledBy, type AgentControls } from "../../../../protocol/agent-controls.ts";
import type { CommandResult, Model } from "../../../../protocol/conversation.ts";
import { messageOf } from "../../../../protocol/parse.ts";
import { workingFolderOf, type Worktree } from "../../../state/worktrees.ts";
import { findProgram } from "../../../system/programs.ts";
import { Timer } from "../../../system/timer.ts";
import {
  BUSY,
  type Adapter,
  type RequestEnding,
  type AgentHealth,
  type AgentCommand,
  type PreparedCommand,
  type PromptCommand,
  type RequestStatus,
  type RequestId,
  type StartCommand,
  requestKey,
} from "../../adapter.ts";
import { findAcpServer } from "../availability.ts";
import type { TerminalContext } from "../profile.ts";
import { promptBlocksOf } from "../prompt.ts";
import { SessionLinks } from "../sessions/links.ts";
import { verifySession } from "../sessions/verify.ts";
import { Checkouts } from "./checkouts.ts";
import { explainAcpError } from "./failure.ts";
import { acpId } from "./ids.ts";
import type { ProcessPool } from "./pool.ts";
import { isChildRunning, AcpRecords, type AcpRecord } from "./records.ts";
import { AcpSession, type AcpSessionContext } from "./session.ts";
import { modelsIn } from "./settings.ts";
import { steer } from "./steering.ts";

const ENDINGS_KEPT = 500;
const MARK = acpId();
const ENDED_WITH_BRIDGE = "The agent ended with its bridge. Send a prompt to go on.";
const ELSEWHERE = "Another bridge on that machine is running it.";
const TASKS_RUNNING =
  "Its background tasks would be ended. Let them finish, or tell the agent to stop them.";

/** Runs the conversations that start in Discord, in child processes. */
export class AcpAdapter implements Adapter {
  private readonly sessions = new Set<AcpSession>();
  private readonly unusedForks = new WeakSet<AcpSession>();
  private readonly endings = new Map<string, RequestEnding>();
  private readonly context: AcpSessionContext;
  private readonly checkouts: Checkouts;
  private readonly links: SessionLinks;
  private readonly searchTimer = new Timer();
  private installed: boolean;
  private knownModels: Model[] | undefined;
  private stopped = false;

  constructor(context: TerminalContext, pool: ProcessPool) {
    this.checkouts = new Checkouts(context);
    this.links = new SessionLinks(context);
    this.context = {
      ...context,
      pool,
      records: new AcpRecords(context),
      onRequestEnded: (id, ending) => this.requestEnded(id, ending),
      onEnded: (session) => {
        this.sessions.delete(session);
        this.checkouts.releaseReservation(session.conversation);
      },
    };
    this.installed = this.isInstalled();
    this.searchLater();
  }

  /** An agent with no ACP server is still offered, so that `/new` can say what is missing. */
  health(): AgentHealth {
    return { ready: this.installed, absent: !this.installed };
  }

  async readRequest({ conversation, wait: id }: RequestId): Promise<RequestStatus> {
    const ending = this.endings.get(requestKey({ conversation, wait: id }));
    if (ending) return { kind: "ended", ending };
    const waiting = this.sessionOf(conversation)?.permissions.read(id);
    if (waiting) return waiting;
    // Another bridge's child may own the request even between turns, as background work can ask.
    const owner = this.heldElsewhere(conversation)?.child?.run;
    if (owner && id.startsWith(acpId(owner))) return { kind: "unreadable", detail: ELSEWHERE };
    return { kind: "ended", ending: { kind: "gone" } };
  }

  resume(conversation: string, turn: string): void {
    if (this.sessionOf(conversation)?.turn?.id === turn) return;
    if (this.runningElsewhere(conversation)?.turn?.id === turn) return;
    const record = this.context.records.read(conversation);
    const source = { conversation, title: "", folders: [this.context.folder] };
    const lost = {
      type: "turn_end",
      turn,
      end: "failed",
      tookMs: 0,
      failure: { cause: "other", detail: ENDED_WITH_BRIDGE },
    } as const;
    this.context.onEvent(source, (record?.turn?.id === turn && record.turn.end) || lost);
  }

  /** Never throws: no failure here would pass on a retry, so it is reported at once. */
  async prepare(command: AgentCommand): Promise<PreparedCommand> {
    try {
      if (command.kind === "prompt") return await this.preparePrompt(command);
      if (command.kind === "start") {
        const warm = this.context.pool.hasWarmChild(this.context);
        // Pruning looks at every record, which only a start that takes seconds anyway can afford.
        if (!warm) this.context.records.prune();
        return { ...this.ready(() => this.start(command)), warm };
      }
      const session = this.sessionOf(command.conversation);
      if (session?.turn?.id === command.turn) {
        return this.ready(async () => {
          session.turns.cancel(command.turn);
          return undefined;
        });
      }
      this.resume(command.conversation, command.turn);
      throw new Error(
        this.runningElsewhere(command.conversation) ? ELSEWHERE : "That turn had already ended.",
      );
    } catch (error) {
      return { kind: "declined", result: this.failed(error) };
    }
  }

  /** A start or a prompt needs verifying only after a crash, which also ended the agent. */
  async verify(command: AgentCommand): Promise<boolean> {
    if (command.kind !== "stop") return false;
    const turns = [
      this.sessionOf(command.conversation),
      this.runningElsewhere(command.conversation),
    ];
    return turns.every((each) => each?.turn?.id !== command.turn);
  }

  async models(): Promise<Model[]> {
    if (this.knownModels) return this.knownModels;
    throw new Error(
      `${this.context.agent.name} lists its models once it has been given a prompt from here.`,
    );
  }

  async controls(conversation: string): Promise<AgentControls> {
    const session = this.sessionOf(conversation);
    const record = this.context.records.read(conversation);
    const mode = session?.mode.stored.mode ?? record?.mode ?? "default";
    return {
      commands: session?.commands.listed ?? record?.commands ?? [],
      mode: this.context.agent.acp.asking.planning && mode,
    };
  }

  /** A terminal has the conversation now, so what any child remembers of it is out of date. */
  release(conversation: string): void {
    if (this.isBusy(conversation)) return;
    this.sessionOf(conversation)?.end("The conversation moved to a terminal.");
    const { records } = this.context;
    const record = records.read(conversation);
    if (record?.child) records.write(conversation, { ...record, child: undefined });
  }

  /** Releases the conversation, and gives the folder of its checkout. Throws while it has work running. */
  async handOver(conversation: string): Promise<string> {
    const worktree = await this.checkouts.readyForPrompt(conversation);
    if (this.isBusy(conversation)) throw new Error("A turn is running. Let it end, or stop it.");
    if (this.sessionOf(conversation)?.turns.hasTasks) throw new Error(TASKS_RUNNING);
    this.release(conversation);
    return worktree ? workingFolderOf(worktree) : this.context.folder;
  }

  hasBackgroundTasks(): boolean {
    return [...this.sessions].some(({ turns }) => turns.hasTasks);
  }

  isBusy(conversation: string): boolean {
    // A child that has hung on the session may still write to it, so nothing else may.
    const hung = this.heldElsewhere(conversation)?.child?.left === "hung";
    return (
      Boolean(this.sessionOf(conversation)?.busy || this.runningElsewhere(conversation)) || hung
    );
  }

  /** Whether the conversation has not been with a terminal since its latest turn, or has had none. */
  ranLast(conversation: string): boolean {
    const record = this.context.records.read(conversation);
    return record !== undefined && (record.child !== undefined || record.session === undefined);
  }

  stop(): void {
    this.stopped = true;
    this.searchTimer.stop();
    this.context.pool.endChildrenOf(this.context, ENDED_WITH_BRIDGE);
    for (const session of this.sessions) session.end(ENDED_WITH_BRIDGE);
  }

  private async start(command: StartCommand): Promise<CommandResult> {
    this.program();
    const checkout = await this.checkouts.choose(command);
    try {
      const { conversation } = await this.open("", {}, checkout.worktree);
      checkout.assign(conversation);
      this.context.records.write(conversation, {});
      return { result: "started", conversation, checkout: checkout.info };
    } catch (error) {
      await checkout.abandon();
      throw error;
    }
  }

  private async preparePrompt(command: PromptCommand): Promise<PreparedCommand> {
    const { conversation } = command;
    this.program();
    const current = this.sessionOf(conversation);
    if (current?.turn && current.turn.id === command.steer)
      return this.prepareSteer(current, command);
    if (this.isBusy(conversation)) return BUSY;
    const worktree = await this.checkouts.readyForPrompt(conversation);
    const record = this.context.records.read(conversation);
    const session = this.sessionOf(conversation);
    if (session?.busy) return BUSY;
    if (record && session?.isCurrent(record) === false) {
      session.end("Another bridge has run the conversation since.");
    }
    // A fork that was made for a prompt which was then not sent is no part of the conversation.
    const unusedFork = session !== undefined && this.unusedForks.has(session);
    if (command.fork || unusedFork) session?.end("The conversation moved to a terminal.");
    // A child whose working folder was deleted cannot use the new one at the same path.
    if (session?.worktree?.madeAt !== worktree?.madeAt) session?.end("Its worktree was removed.");
    const ours =
      this.sessionOf(conversation) ??
      (await this.open(
        conversation,
        record ?? (await this.recordFromStore(this.links.sessionOf(conversation), worktree)),
        worktree,
        command.fork,
      ));
    if (command.fork) this.unusedForks.add(ours);
    const server = await ours.prepare(command.model, command.mode);
    const runsCommand = await callsCommand(ours, command);
    // A command goes alone, since agents differ in which block they read for one.
    const blocks = runsCommand
      ? [{ type: "text", text: command.text }]
      : promptBlocksOf(command, server.takesImages);
    const send = async (): Promise<CommandResult> => {
      if (ours.turn || this.runningElsewhere(conversation)) return { result: "busy" };
      ours.prompt(command.text, blocks);
      if (this.unusedForks.delete(ours)) this.links.moveToFork(conversation, server.session);
      else if (server.session !== conversation) this.links.link(conversation, server.session);
      // The SDK writes later, and the agent should not wait while the result is put on disk.
      await nextTick();
      this.checkouts.releaseReservation(conversation);
      return { result: "delivered" };
    };
    return { ...this.ready(send), runsCommand };
  }

  /** A command, a model and a mode each need a turn of their own. */
  private async prepareSteer(
    session: AcpSession,
    command: PromptCommand,
  ): Promise<PreparedCommand> {
    const { server } = session;
    if (!server?.steers || command.model || command.mode) return BUSY;
    if (await callsCommand(session, command)) return BUSY;
    return this.ready(async () => {
      const { turn, permissions } = session;
      // An agent that waits for an answer, or is being halted, would not get to it.
      if (!turn || turn.id !== command.steer || turn.stopRequested || permissions.hasPending)
        return { result: "busy" };
      session.translator.flush();
      return steer(server, promptBlocksOf(command, server.takesImages));
    });
  }

  /** A session that began in a terminal is loaded only if the agent's store places it here. */
  private async recordFromStore(session: string, worktree?: Worktree): Promise<AcpRecord> {
    const { agent, user } = this.context;
    const folder = worktree ? workingFolderOf(worktree) : this.context.folder;
    const found = await verifySession(agent, session, folder, user).catch((error: unknown) => {
      throw new Error(`That session's folder is unknown. ${messageOf(error)}`, { cause: error });
    });
    if (found === undefined) throw new Error("That session belongs to another folder.");
    return { session, folder: found };
  }

  private async open(
    conversation: string,
    record: AcpRecord,
    worktree?: Worktree,
    fork?: boolean,
  ): Promise<AcpSession> {
    const program = this.program();
    if (this.stopped) throw new Error("The bridge has stopped.");
    const session = new AcpSession(this.context, conversation, record, worktree);
    this.sessions.add(session);
    this.knownModels = modelsIn((await session.open(program, fork)).settings);
    return session;
  }

  /** Throws, with the remedy, if the agent may not or cannot be started. */
  private program(): string {
    const { agent, user, stateHome } = this.context;
    const { path, remedy } = findAcpServer(agent, user, stateHome);
    if (path === undefined)
      throw new Error(`${agent.name} cannot be started on that machine. ${remedy}`);
    return path;
  }

  private ready(
    send: () => Promise<CommandResult | undefined>,
  ): Extract<PreparedCommand, { kind: "ready" }> {
    const folders = [this.context.folder];
    return {
      kind: "ready",
      folders,
      mark: MARK,
      send: () => send().catch((error: unknown) => this.failed(error)),
    };
  }

  private failed(error: unknown): CommandResult {
    return { result: "failed", detail: explainAcpError(error, this.context.agent) };
  }

  private sessionOf(conversation: string): AcpSession | undefined {
    return [...this.sessions].find((session) => session.conversation === conversation);
  }

  /** The conversation's record, if a turn of it is running in another bridge's child. */
  private runningElsewhere(conversation: string): AcpRecord | undefined {
    const record = this.heldElsewhere(conversation);
    return record?.turn && !record.turn.end ? record : undefined;
  }

  private heldElsewhere(conversation: string): AcpRecord | undefined {
    const record = this.context.records.read(conversation);
    const ours = record?.child?.run === this.sessionOf(conversation)?.runId;
    return record && !ours && isChildRunning(record) ? record : undefined;
  }

  private requestEnded(id: RequestId, ending: RequestEnding): void {
    this.endings.set(requestKey(id), ending);
    const [oldest = ""] = this.endings.keys();
    if (this.endings.size > ENDINGS_KEPT) this.endings.delete(oldest);
    this.context.onMissing(id);
  }

  private isInstalled(): boolean {
    const { agent, user } = this.context;
    const names = new Set([agent.acp.command, agent.program]);
    return this.sessions.size > 0 || [...names].some((name) => findProgram(name, user.env));
  }

  private searchLater(): void {
    this.searchTimer.set(this.context.pool.limits.searchMs, () => {
      const before = this.installed;
      this.installed = this.isInstalled();
      this.searchLater();
      if (this.installed !== before) this.context.onHealth();
    });
  }
}

async function callsCommand(session: AcpSession, command: PromptCommand): Promise<boolean> {
  return (await commandCalledBy(command, () => session.commands.current())) !== undefined;
}
