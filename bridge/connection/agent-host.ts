import type { AgentStatus, DownFrame, UpFrame } from "../../protocol/frames.ts";
import type { Changes } from "../../protocol/request.ts";
import type { AgentContext, ConnectionContext } from "../agents/context.ts";
import type { Adapter, Agent, AgentEvent, ConversationSource } from "../agents/adapter.ts";
import { ActionRunner } from "../commands/actions.ts";
import { CommandRunner } from "../commands/runner.ts";
import { answerQuery } from "../commands/queries.ts";
import { OffFolderFilter } from "../agents/off-folder-filter.ts";
import { EventReporter } from "../events/reporter.ts";
import { outgoingLine } from "../events/outgoing.ts";
import { RequestTracker } from "../requests/tracker.ts";
import type { Workspace } from "../workspace/identity.ts";
import type { JournalEntry } from "../state/journal.ts";
import { Activity } from "./activity.ts";
import { TurnSnapshots } from "../events/turn-snapshots.ts";

/** Runs one agent in one workspace, and joins its adapter to the project's connection. */
export class AgentHost {
  readonly adapter: Adapter;
  readonly requests: RequestTracker;
  readonly filter: OffFolderFilter;
  private readonly context: AgentContext;
  private readonly commands: CommandRunner;
  private readonly actions: ActionRunner;
  private readonly snapshots: TurnSnapshots;
  private readonly events: EventReporter;
  private readonly runningTurns = new Map<string, string>();
  private readonly activity: Activity;
  private wasReady = false;
  private warnedFolder: string | undefined;

  constructor(
    readonly workspace: Workspace,
    readonly agent: Agent,
    connection: ConnectionContext,
  ) {
    this.activity = new Activity(connection.timing);
    const context = (this.context = {
      ...connection,
      record: (entry: JournalEntry) => {
        this.activity.recorded(entry);
        connection.record(entry);
      },
      send: (frame: UpFrame) => !this.deferCard(frame) && connection.send(frame),
      workspace,
      ref: { workspace: workspace.id, agent: agent.id },
      agentName: agent.name,
      adapter: () => this.adapter,
      runningTurn: (conversation: string) => this.runningTurns.get(conversation),
      allowed: (source: Pick<ConversationSource, "folders">) => this.allowed(source),
      offFolderRefusal: (conversation: string, changes?: Changes) =>
        this.filter.refusal(conversation, changes),
    });
    this.requests = new RequestTracker(context);
    this.snapshots = new TurnSnapshots(context);
    this.commands = new CommandRunner(context, this.snapshots);
    this.actions = new ActionRunner(context, () => this.requests.onUndo());
    this.events = new EventReporter(context, this.snapshots);
    this.filter = new OffFolderFilter(agent, context, {
      folder: workspace.folder,
      stateHome: connection.home,
      log: connection.log,
      onWaiting: (request) => {
        this.activity.asked(request);
        this.requests.onWaiting(request);
      },
      onMissing: (id) => this.requests.onMissing(id),
      onEvent: (source, event) => {
        this.noteTurn(source.conversation, event);
        this.events.event(source, event);
      },
      onProgress: (source, progress) => this.events.progress(source, progress),
      snapshotTaken: (conversation) => this.snapshots.started(conversation),
      undoNotice: (conversation) => this.snapshots.notice(conversation),
      journalled: () => this.events.journalled(),
      caughtUp: async () => {
        await this.events.journalled();
        await connection.acknowledged();
        await this.commands.attempted();
      },
      onHealth: () => {
        // An agent that is ready again may have restarted, and lost or changed its requests.
        const { ready } = this.adapter.health();
        if (ready && !this.wasReady) this.requests.reportAllAgain();
        this.wasReady = ready;
        connection.onChange();
      },
    });
    this.adapter = this.filter.adapter;
  }

  /** Stopping now would cut something short. An editor's agent goes on without us, and others may not. */
  get busy(): boolean {
    const inTurn = this.runningTurns.size > 0 || !this.requests.idle;
    if (this.adapter.hasBackgroundTasks?.()) return true;
    return this.activity.hasCommand || (inTurn && this.agent.standby === true);
  }

  /** Until when this agent needs the machine to stay awake. */
  get awakeUntil(): number {
    return this.activity.awakeUntil([...this.runningTurns.keys()]);
  }

  receive(frame: Extract<DownFrame, { ref: unknown }>): void {
    this.activity.received(frame);
    switch (frame.type) {
      case "watch":
      case "decision":
      case "posted":
      case "release":
        return this.requests.receive(frame);
      case "resume":
        this.snapshots.resume(frame.ref.conversation, frame.turn);
        return this.adapter.resume(frame.ref.conversation, frame.turn);
      case "start":
      case "prompt":
      case "stop":
        return this.commands.take(frame);
      case "action":
        return this.actions.take(frame);
      default:
        return void answerQuery(frame, this.context);
    }
  }

  status(): AgentStatus {
    const health = this.adapter.health();
    const { ref, agentName } = this.context;
    const problem = health.problem && outgoingLine(health.problem);
    const folderName = this.workspace.project.name;
    const { standby, requestsOnly } = this.agent;
    return { ...ref, folderName, agentName, ready: health.ready, standby, requestsOnly, problem };
  }

  stop(): void {
    // Requests stop first, so that the adapter can still release the dialogs that it kept back.
    const { requests, adapter, commands, actions, events } = this;
    for (const part of [requests, adapter, commands, actions, events]) part.stop();
  }

  /** A card must not pass the start of its own turn, and so the ending of the turn before. */
  private deferCard(frame: UpFrame): boolean {
    if (frame.type !== "waiting" || !this.events.holdsStart(frame.ref.conversation)) return false;
    void this.events.journalled().then(() => this.requests.reportAgain(frame.ref));
    return true;
  }

  private noteTurn(conversation: string, event: AgentEvent): void {
    this.activity.touch();
    if (event.type === "turn_start") this.activity.turned(conversation);
    if (event.type === "turn_start") this.runningTurns.set(conversation, event.turn);
    const ended = event.type === "turn_end" && this.runningTurns.get(conversation) === event.turn;
    if (ended) this.runningTurns.delete(conversation);
  }

  private allowed(source: Pick<ConversationSource, "folders">): boolean {
    const { folders, log } = this.context;
    const own = this.workspace.folder;
    if (!folders.isEnabled(own)) return false;
    const off = source.folders.find((folder) => folder !== own && !folders.isEnabled(folder));
    if (off !== undefined && off !== this.warnedFolder) {
      this.warnedFolder = off;
      log.warn(`A conversation stays at the desk: it spans ${off}, which is off.`);
    }
    return off === undefined;
  }
}
