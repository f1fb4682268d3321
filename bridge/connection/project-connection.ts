import { randomBytes } from "node:crypto";
import { TOO_MANY_OPEN, type DownFrame } from "../../protocol/frames.ts";
import type { Links } from "../../protocol/links.ts";
import type { AgentRef } from "../../protocol/request.ts";
import type { ConnectQuery, FolderIdentity } from "../../protocol/routes.ts";
import { AgentHost } from "./agent-host.ts";
import type { Agent } from "../agents/adapter.ts";
import type { ConnectionContext } from "../agents/context.ts";
import { JournalSender } from "./journal-sender.ts";
import { RelaySocket } from "./relay-socket.ts";
import { Slowdown } from "./slowdown.ts";
import { Journal, type JournalEntry } from "../state/journal.ts";
import { warnIfFails } from "../system/log.ts";
import { Timer } from "../system/timer.ts";
import type { Workspace } from "../workspace/identity.ts";

type Shared = Pick<ConnectionContext, "home" | "pairing" | "folders" | "claims" | "timing" | "log">;

type Placement = Pick<AgentHost, "workspace" | "agent">;

interface Options extends Shared {
  /** The bridge's id, by which the relay tells this machine's windows apart. */
  bridge: string;
  agents: Agent[];
  /** The identity of the connection's first workspace. Later ones must have the same origin. */
  identity?: FolderIdentity;
  /** What is wrong with the machine as a whole. */
  problem?: () => string | undefined;
  /** The relay has stored an "off" for this workspace, which this machine could not write to disk. */
  onDisable?: (workspace: string) => void;
  onMoved?: (project: string) => void;
  /** Whether another bridge on this machine runs that agent in that folder, in this one's place. */
  isLedElsewhere?: (folder: string, agent: Agent) => boolean;
  onChange: () => void;
}

/** Auto mode, while it is on. `until` is on this machine's clock, and absent for "until turned off". */
export interface AutoStatus {
  project: string;
  until?: number;
}

/** Joins the agents in one project's workspaces to that project's socket. */
export class ProjectConnection {
  readonly socket: RelaySocket;
  agents: AgentHost[] = [];
  /** Auto mode as the relay last reported it. Only the relay stores it. */
  auto: AutoStatus | undefined;
  /** The agents that are left to another bridge just now. */
  private left: Placement[] = [];
  private readonly journal: Journal;
  private readonly sender: JournalSender;
  private readonly slowdown: Slowdown;
  private readonly linkQueries = new Map<string, (links: Links) => void>();
  private readonly resyncTimer = new Timer();
  private sentStatus: string | undefined;

  constructor(
    private readonly project: ConnectQuery,
    private readonly options: Options,
  ) {
    const { home, pairing, log } = options;
    this.journal = new Journal(home, pairing.machine, project.project, log);
    this.sender = new JournalSender({
      journal: this.journal,
      send: (frame) => {
        const event = "title" in frame && frame.type !== "waiting" ? frame : undefined;
        return this.socket.send((event && this.agentOf(event.ref)?.filter.queued(event)) ?? frame);
      },
      serves: (ref) => this.agentOf(ref) !== undefined,
    });
    this.slowdown = new Slowdown({
      onLevel: (level) => this.sender.setSlowdown(level),
      report: (ref) => this.agentOf(ref)?.requests.reportAgain(ref),
      warn: (message) => log.warn(`${project.name}: ${message}`),
    });
    this.socket = new RelaySocket({
      ...options,
      project,
      onFrame: (frame) => this.receive(frame),
      onChange: () => this.socketChanged(),
    });
  }

  add(workspace: Workspace): void {
    const all = this.options.agents.map((agent) => ({ workspace, agent }));
    this.left.push(...all.filter((it) => this.isLedElsewhere(it)));
    this.start(all.filter((it) => !this.isLedElsewhere(it)));
  }

  private isLedElsewhere({ workspace, agent }: Placement): boolean {
    return this.options.isLedElsewhere?.(workspace.folder, agent) === true;
  }

  private start(placements: Placement[]): void {
    const { options, socket } = this;
    const started = placements.map(
      ({ workspace, agent }) =>
        new AgentHost(workspace, agent, {
          ...options,
          relayNow: () => socket.relayNow(),
          online: () => socket.state.name === "online",
          acknowledged: () => this.sender.settled(),
          send: (frame) => {
            // What led up to a request is posted before its card.
            if (frame.type === "waiting") this.sender.delayReply(frame.ref, 0);
            return this.slowdown.permits(frame) && socket.send(frame);
          },
          delayReply: (ref, ms) => this.sender.delayReply(ref, ms),
          record: (entry) => this.record(entry),
          onChange: () => this.changed(),
        }),
    );
    this.agents.push(...started);
    this.loadJournal();
    this.sender.flush();
  }

  /** Hands over the agents that another bridge leads, once they are idle, and takes back the rest. */
  reassign(): void {
    const handed = this.agents.filter((host) => this.isLedElsewhere(host) && !host.busy);
    const taken = this.left.filter((it) => !this.isLedElsewhere(it));
    if (handed.length + taken.length === 0) return;
    for (const host of handed) host.stop();
    this.agents = this.agents.filter((host) => !handed.includes(host));
    this.left = this.left.filter((it) => !taken.includes(it));
    this.left.push(...handed.map(({ workspace, agent }) => ({ workspace, agent })));
    this.start(taken);
    this.changed();
  }

  /**
   * Leaves out agents that are not installed, and unused ones in a workspace where another is ready,
   * which may be one that is left to another bridge.
   */
  visible(hosts: AgentHost[]): AgentHost[] {
    const ready = hosts.filter((host) => !host.agent.requestsOnly && host.adapter.health().ready);
    const served = new Set([...this.left, ...ready].map(({ workspace }) => workspace));
    return hosts.filter(({ adapter, workspace }) => {
      const { absent, unused } = adapter.health();
      return !absent && !(unused && served.has(workspace));
    });
  }

  remove(workspace: Workspace): void {
    this.left = this.left.filter((it) => it.workspace !== workspace);
    for (const agent of this.agents) if (agent.workspace === workspace) agent.stop();
    this.agents = this.agents.filter((agent) => agent.workspace !== workspace);
    this.changed();
  }

  /** Reads every request from its agent again, and reports those that are still pending. */
  resync(): void {
    for (const { requests } of this.agents) requests.reportAllAgain();
  }

  /** Asks the relay for the Discord addresses of the project's channel and threads. */
  async links(): Promise<Links> {
    const workspaces = [...new Set(this.enabled().map(({ workspace }) => workspace.id))];
    const query = randomBytes(8).toString("hex");
    if (!this.socket.send({ type: "locate", query, workspaces })) {
      throw new Error("The relay is not connected.");
    }
    const timeout = AbortSignal.timeout(this.options.timing.answerMs);
    return new Promise<Links>((resolve, reject) => {
      this.linkQueries.set(query, resolve);
      timeout.addEventListener("abort", () => reject(new Error("The relay did not answer.")));
    }).finally(() => this.linkQueries.delete(query));
  }

  async stop(): Promise<void> {
    this.resyncTimer.stop();
    for (const agent of this.agents) agent.stop();
    this.slowdown.stop();
    this.sender.endDelays();
    await this.socket.stop();
    this.sender.setOnline(false);
    this.journal.saveUnwritten();
  }

  private receive(frame: DownFrame): void {
    switch (frame.type) {
      case "welcome":
        this.loadJournal();
        this.sender.setOnline(true);
        this.resync();
        this.sentStatus = undefined;
        return this.changed();
      case "auto": {
        const aheadMs = this.socket.relayNow() - this.options.timing.now();
        const until = frame.until === undefined ? undefined : frame.until - aheadMs;
        this.auto = frame.on ? { project: this.project.name, until } : undefined;
        return this.options.onChange();
      }
      case "slow":
        return this.slowdown.start(frame);
      case "disable":
        return this.options.onDisable?.(frame.workspace);
      case "located":
        return this.linkQueries.get(frame.query)?.(frame);
      case "ack":
        return this.sender.acknowledge(frame.id);
      case "refused":
        this.options.log.warn(`The relay refused a frame: ${frame.message}`);
        if (frame.id !== undefined) this.journal.refused(frame.id);
        this.sender.flush();
        if (frame.code === TOO_MANY_OPEN) {
          this.resyncTimer.set(this.options.timing.maxRetryMs, () => this.resync());
        }
        return;
      // Only the socket that offers them is asked about repositories.
      case "repositories":
        return;
      case "resume":
        return void this.resume(frame);
      default:
        if (frame.type === "watch" || frame.type === "decision") this.slowdown.opened(frame.ref);
        return this.agentOf(frame.ref)?.receive(frame);
    }
  }

  private record(entry: JournalEntry): void {
    if (!this.agentOf(entry.ref)) return;
    if (entry.type === "outcome" && !entry.outcome.waiting) this.slowdown.ended(entry.ref);
    this.journal.append(entry);
    this.sender.flush();
  }

  /** Sends the journal before it asks the agent, since the journal may hold the turn's end. */
  private async resume(frame: Extract<DownFrame, { type: "resume" }>): Promise<void> {
    if (this.journal.holdsEnd(frame.ref, frame.turn)) return;
    await this.sender.settled();
    const askAgent = (): void => this.agentOf(frame.ref)?.receive(frame);
    warnIfFails(this.options.log, askAgent, "Could not resume a turn: ");
  }

  private socketChanged(): void {
    if (this.socket.state.name !== "online") {
      this.slowdown.reset();
      this.sender.setOnline(false);
      for (const { requests } of this.agents) requests.releaseDialogs();
    }
    this.options.onChange();
  }

  private loadJournal(): void {
    this.journal.load(this.agents.map(({ workspace }) => workspace.id));
  }

  /** The host that `ref` names, if its workspace is enabled now. A frame never goes to another. */
  private agentOf(ref: AgentRef): AgentHost | undefined {
    const host = this.agents.find(
      ({ workspace, agent }) => workspace.id === ref.workspace && agent.id === ref.agent,
    );
    return host && this.options.folders.isEnabled(host.workspace.folder) ? host : undefined;
  }

  /** The hosts whose folders are enabled. It reads the disk only once for each folder. */
  private enabled(): AgentHost[] {
    const folders = new Set(this.agents.map(({ workspace }) => workspace.folder));
    const on = [...folders].filter((folder) => this.options.folders.isEnabled(folder));
    return this.agents.filter(({ workspace }) => on.includes(workspace.folder));
  }

  /** Sends the agents' status to the relay, unless it is the same as the last one sent. */
  changed(): void {
    const agents = this.visible(this.enabled()).map((agent) => agent.status());
    const problem = this.options.problem?.();
    const status = JSON.stringify([agents, problem]);
    if (status !== this.sentStatus && this.socket.send({ type: "status", agents, problem })) {
      this.sentStatus = status;
    }
    this.options.onChange();
  }
}
