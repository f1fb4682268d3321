import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import type { Mode } from "../../../../protocol/agent-controls.ts";
import { messageOf } from "../../../../protocol/parse.ts";
import { maskSecretsOf } from "../../../masking/index.ts";
import { workingFolderOf, type Worktree } from "../../../state/worktrees.ts";
import { warnIfFails } from "../../../system/log.ts";
import { Timer } from "../../../system/timer.ts";
import type { AgentEvent, RequestEnding, RequestId, ConversationSource } from "../../adapter.ts";
import type { TerminalContext } from "../profile.ts";
import { AdvertisedCommands } from "./advertised-commands.ts";
import { withoutForkMark } from "../sessions/links.ts";
import { acpId } from "./ids.ts";
import { SessionMode } from "./modes.ts";
import { PermissionRequests } from "./permissions.ts";
import { placementOf } from "./placement.ts";
import type { ProcessPool } from "./pool.ts";
import type { Departure, PooledChild } from "./pooled-child.ts";
import type { AcpRecords, AcpRecord } from "./records.ts";
import type { AcpListener } from "./router.ts";
import { AcpServer } from "./server.ts";
import { modelsIn, setModel } from "./settings.ts";
import { SessionTurns, type TurnEndEvent } from "./turns.ts";
import { UpdateTranslator } from "./update-translator.ts";
import { usageAfter } from "./usage.ts";
import type { Update } from "./wire.ts";

export interface AcpSessionContext extends TerminalContext {
  pool: ProcessPool;
  records: AcpRecords;
  onRequestEnded(id: RequestId, ending: RequestEnding): void;
  onEnded(session: AcpSession): void;
}

/** A session that was just prepared is about to get its prompt, so the pool may not end it yet. */
const HOLD_MS = 10_000;
const HUNG =
  "⚠️ The agent has hung on this conversation, and a command of it may still be running. Other conversations are working in the same process, so that is ended once they finish. Prompts here wait until then.";

/** One conversation, for as long as one child runs it. */
export class AcpSession {
  /** Unique to this stay in a child. It is part of every id that the session makes. */
  readonly runId = randomBytes(6).toString("hex");
  readonly permissions: PermissionRequests;
  readonly translator: UpdateTranslator;
  readonly mode: SessionMode;
  readonly commands = new AdvertisedCommands();
  readonly turns: SessionTurns;
  server: AcpServer | undefined;
  /** Set by the pool. */
  child: PooledChild | undefined;
  /** With the session's own folder, which may lie inside the workspace or in a worktree. */
  private readonly context: AcpSessionContext;
  /** False while the session is set up, when the agent replays its history and echoes our settings. */
  private listening = false;
  private prompted = false;
  private title = "";
  private lastId = 0;
  private usedAt = Date.now();
  private preparing = 0;
  private heldUntil = 0;
  private ended = false;
  /** The bridge learns of a new worktree only at its next refresh, and a turn may be quicker. */
  private readonly masking: { stop(): void } | undefined;
  private readonly idleTimer = new Timer();

  /** `conversation` is empty for a new one, until it is open. */
  constructor(
    private readonly shared: AcpSessionContext,
    public conversation: string,
    private record: AcpRecord,
    readonly worktree: Worktree | undefined,
  ) {
    const folder = record.folder ?? (worktree ? workingFolderOf(worktree) : shared.folder);
    const context = (this.context = { ...shared, folder });
    this.masking = worktree && maskSecretsOf(workingFolderOf(worktree));
    this.mode = new SessionMode(context.agent, record);
    this.translator = new UpdateTranslator({
      newId: () => this.newId(),
      shellResultOf: (call) => context.agent.acp.shellResultOf?.(call),
      event: (event) => this.report(event),
      tool: (call) => context.onTool?.(this.source().conversation, { cwd: context.folder, call }),
      progress: (now) =>
        this.turn && context.onProgress(this.source(), { ...now, turn: this.turn.id }),
    });
    this.permissions = new PermissionRequests(context, this);
    this.turns = new SessionTurns(context, this, (end) => this.turnEnded(end));
  }

  get turn(): SessionTurns["current"] {
    return this.turns.current;
  }

  get busy(): boolean {
    return this.turn !== undefined || this.preparing > 0;
  }

  /** False if another child has run the conversation since this one read it. */
  isCurrent({ child }: AcpRecord): boolean {
    return child?.run === this.record.child?.run;
  }

  /** Throws with the reason, and leaves nothing running. */
  async open(program: string, fork = false): Promise<AcpServer> {
    const { context } = this;
    const { pool } = context;
    return this.whilePreparing(async () => {
      // Without this check, a missing folder would be reported as a missing program.
      if (!existsSync(context.folder)) throw new Error(`The folder ${context.folder} is gone.`);
      pool.join(this);
      const placement = placementOf(this.shared, context.folder, this);
      const child = await pool.place(this, program, placement, this.record.session);
      const connection = await child.ready;
      if (this.ended) throw new Error("The bridge has stopped.");
      const onSilent = (why: string): void => this.end(why);
      const server = (this.server = new AcpServer(connection, context, this.listener(), onSilent));
      await server.open(this.record.session, fork);
      this.commands.opened();
      this.mode.opened(server.settings);
      const { model } = this.record;
      if (model !== undefined && modelsIn(server.settings).some(({ id }) => id === model)) {
        await setModel(server, model);
      }
      await this.mode.apply(server);
      this.conversation ||= server.session;
      return server;
    }).catch((error: unknown) => {
      // The child may remember what went wrong, such as a missing sign-in.
      this.child?.retire();
      this.end(messageOf(error));
      throw error;
    });
  }

  /** Applies the settings again before every prompt, since a turn can change the mode. */
  prepare(model: string | undefined, mode: Mode | undefined): Promise<AcpServer> {
    return this.whilePreparing(async () => {
      const { server } = this;
      if (!server) throw new Error("The agent has not started.");
      if (model !== undefined) {
        this.record.model = await setModel(server, model);
      }
      if (mode !== undefined) this.mode.choose(mode);
      await this.mode.apply(server);
      return server;
    });
  }

  /** Throws only if nothing was sent. */
  prompt(text: string, blocks: object[]): void {
    const { server } = this;
    if (this.ended || server?.pid === undefined) throw new Error("The agent has stopped.");
    if (this.turn) throw new Error("The agent is busy.");
    const id = this.newId();
    const child = { run: this.runId, pid: server.pid, bridge: process.pid, at: Date.now() };
    this.record = { ...this.record, session: server.session, child, turn: { id } };
    this.save();

    [this.prompted, this.listening, this.heldUntil] = [true, true, 0];
    this.turns.start(server, id, text, blocks);
  }

  /** Gives the agent this text, in its turn or else in a new one. True once it has read it. */
  async redirect(text: string): Promise<boolean> {
    const { server } = this;
    // Between turns there is nothing to halt, and the answer that this follows goes first.
    if (!server || (!this.turn && !(await server.hasRead())) || this.ended) return false;
    if (this.turn) return (await this.turns.redirect(text)) && server.hasRead();
    this.logFailure(() => this.prompt("", [{ type: "text", text }]));
    return this.turn !== undefined && server.hasRead();
  }

  /** Undefined while it is in use. */
  idleSince(): number | undefined {
    const inUse = this.busy || this.permissions.hasPending || Date.now() < this.heldUntil;
    // Ending the child would end its tasks, so it neither times out nor makes room.
    return inUse || this.turns.hasTasks ? undefined : this.usedAt;
  }

  /** Leaves the pool before it returns, which the pool relies on to make room. */
  end(why: string): void {
    if (this.ended) return;
    this.ended = true;
    this.context.pool.leave(this);
    this.server?.leave(why);
    const departure = this.child?.remove(this, why, this.usedAt);
    if (departure?.hung && this.prompted)
      this.report({ type: "said", key: this.newId(), text: HUNG });
    this.turns.cutShort(why);
    if (departure) this.recordDeparture(departure);
    this.listening = false;
    this.idleTimer.stop();
    this.masking?.stop();
    this.context.onEnded(this);
  }

  source(): ConversationSource {
    const { conversation, title, shared } = this;
    return { conversation, title, folders: [shared.folder] };
  }

  newId(): string {
    this.lastId += 1;
    return acpId(this.runId, String(this.lastId));
  }

  private get takesRequests(): boolean {
    return this.prompted && !this.ended && !this.turns.isHalting;
  }

  private listener(): AcpListener {
    return {
      onUpdate: (session, update) => {
        if (update.sessionUpdate === "available_commands_update")
          this.commands.replace(update.availableCommands);
        else if (this.listening && session === this.server?.session) this.handleUpdate(update);
      },
      onPermission: async (rpcId, { toolCall, options }) => {
        if (!this.takesRequests) return undefined;
        return this.permissions.add(rpcId, {
          toolCall: this.translator.call(toolCall, true),
          options,
        });
      },
      onForm: async (rpcId, request) =>
        this.takesRequests ? this.permissions.addForm(rpcId, request) : undefined,
      onBackground: (update) => this.turns.handleBackground(update),
      onWithdrawn: (rpcId) => this.permissions.withdrawn(rpcId),
    };
  }

  private handleUpdate(
    update: Exclude<Update, { sessionUpdate: "available_commands_update" }>,
  ): void {
    this.usedAt = Date.now();
    if (update.sessionUpdate === "session_info_update") {
      this.title = withoutForkMark(update.title);
      return;
    }
    if (update.sessionUpdate === "usage_update") {
      this.turns.usage = usageAfter(this.turns.usage, update, this.context.agent.acp.quotaOf);
      return;
    }
    if (update.sessionUpdate === "current_mode_update")
      return this.mode.modeChanged(update.currentModeId);
    if (update.sessionUpdate === "config_option_update")
      return this.mode.optionsChanged(update.configOptions);
    if ("toolCallId" in update) this.permissions.callChanged(update);
    this.translator.handle(update);
  }

  private turnEnded(end: TurnEndEvent): void {
    this.restartIdleTimer();
    this.report(end);
    // The failure's text is left out, because the record on disk is not masked.
    this.record.turn = { id: end.turn, end: { ...end, failure: undefined }, endedAt: Date.now() };
    this.logFailure(() => this.save());
  }

  /** The child lives on, so its pid no longer shows whether it has this session. */
  private recordDeparture({ hung, released }: Departure): void {
    const { records } = this.context;
    const mark = (left: "closed" | "hung"): void =>
      this.logFailure(() => {
        const record = records.read(this.conversation);
        if (record?.child?.run !== this.runId) return;
        records.write(this.conversation, { ...record, child: { ...record.child, left } });
      });
    mark(hung ? "hung" : "closed");
    if (hung) void released.then(() => mark("closed"));
  }

  private save(): void {
    const commands = this.commands.listed ?? this.record.commands;
    this.context.records.write(this.conversation, {
      ...this.record,
      ...this.mode.stored,
      commands,
    });
  }

  private async whilePreparing<T>(work: () => Promise<T>): Promise<T> {
    this.preparing += 1;
    this.listening = false;
    try {
      const result = await work();
      this.heldUntil = Date.now() + HOLD_MS;
      return result;
    } finally {
      this.preparing -= 1;
      this.listening = this.prompted && !this.ended;
      this.restartIdleTimer();
    }
  }

  private restartIdleTimer(): void {
    const { idleMs } = this.context.pool.limits;
    this.usedAt = Date.now();
    const check = (): void => {
      const leftMs = idleMs - (Date.now() - (this.idleSince() ?? Date.now()));
      if (leftMs > 0) this.idleTimer.set(leftMs, check);
      else this.end("It was ended for having nothing to do.");
    };
    check();
  }

  report(event: AgentEvent): void {
    this.logFailure(() => this.context.onEvent(this.source(), event));
  }

  /** A full disk must not leave a turn half ended, or take the editor down with it. */
  private logFailure(write: () => void): void {
    warnIfFails(this.context.log, write);
  }
}
