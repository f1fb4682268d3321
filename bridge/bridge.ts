import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { DAY_MS, LIMITS } from "../protocol/limits.ts";
import type { OffersResult } from "../protocol/repositories.ts";
import type { Links } from "../protocol/links.ts";
import { messageOf } from "../protocol/parse.ts";
import type { AgentHost } from "./connection/agent-host.ts";
import type { Agent, AgentHealth } from "./agents/adapter.ts";
import { LeaveNotices } from "./connection/leave-notices.ts";
import { RepositoryOffers } from "./connection/repository-offers.ts";
import type { SocketState } from "./connection/relay-socket.ts";
import { maskedLog } from "./masking/log.ts";
import { warnIfFails, type Log } from "./system/log.ts";
import type { AutoStatus } from "./connection/project-connection.ts";
import { Projects } from "./projects.ts";
import type { ProxySetting } from "./system/proxy.ts";
import { removeAttachments } from "./state/attachments.ts";
import { Claims } from "./state/claims.ts";
import { listDrafts, pruneState, SNAPSHOTS_FOLDER, writeProblem } from "./state/files.ts";
import { Folders, realFolder, type FolderAnswers } from "./state/folders.ts";
import { pruneOfferedFiles } from "./state/offered-files.ts";
import { readPairing, type Pairing } from "./state/pairing.ts";
import { pruneReplacedFiles } from "./state/replaced-files.ts";
import { Roster, type BridgeRole } from "./state/roster.ts";
import type { StayAwake } from "./system/stay-awake.ts";
import { pollUntil, Timer } from "./system/timer.ts";
import { TIMING, type Timing } from "./system/timing.ts";
import { ProjectFolders } from "./workspace/consent/project-folders.ts";
import { WorktreeUpkeep } from "./workspace/worktrees/upkeep.ts";

export interface BridgeOptions {
  home: string;
  /**
   * The folders to serve, of which only the enabled ones are. Without it, every enabled folder,
   * and it offers the repositories that `connect --projects` has named.
   */
  folders?: () => string[];
  agents: Agent[];
  log: Log;
  /** With a role it shares the work: the service runs the terminal agents, and an editor its own. */
  role?: BridgeRole;
  awake?: StayAwake;
  /** `status()` may have changed. */
  onChange?: () => void;
  /** The editor's setting. It is read at each refresh, and a change reconnects. */
  proxy?: () => ProxySetting;
  timing?: Partial<Timing>;
}

export type BridgeState =
  | SocketState
  | { name: "unpaired" | "no_folder" }
  | { name: "broken"; problem: string };

export interface BridgeStatus {
  state: BridgeState;
  /** Why the state folder cannot be written to, in which case no answer or prompt is carried out. */
  unwritable?: string;
  openRequests: number;
  /** One entry for each project in which auto mode is on. */
  auto: AutoStatus[];
  agents: (AgentHealth & { folder: string; name: string })[];
}

/** The bridge reports the worst state among its sockets. */
const WORST_FIRST: SocketState["name"][] = [
  "refused",
  "incompatible",
  "offline",
  "connecting",
  "online",
];

/**
 * Keeps one connection open for each project that has an enabled folder. It reads the pairing and the
 * folders from disk every few seconds, so a change made in any window or by the CLI reaches it.
 */
export class Bridge {
  private readonly id = randomBytes(8).toString("hex");
  private readonly options: BridgeOptions;
  private readonly timing: Timing;
  private readonly folders: Folders;
  private readonly projectFolders: ProjectFolders;
  private readonly claims: Claims;
  private readonly worktrees: WorktreeUpkeep;
  private readonly roster: Roster | undefined;
  private readonly projects: Projects;
  private readonly timer = new Timer();
  private pairing: Pairing | undefined;
  private offers: RepositoryOffers | undefined;
  private leaveNotices: LeaveNotices | undefined;
  /** Set once the relay refuses the token. A new pairing or `reconnect` clears it. */
  private refusal: BridgeState | undefined;
  private problem: string | undefined;
  private unwritable: string | undefined;
  private lastAnswers: FolderAnswers | undefined;
  private prunedAt = 0;
  private stopped = false;

  /** `onChange` is never called from inside the constructor. */
  constructor(given: BridgeOptions) {
    const options = (this.options = { ...given, log: maskedLog(given.log) });
    this.timing = { ...TIMING, ...options.timing };
    this.folders = new Folders(options.home);
    this.projectFolders = new ProjectFolders(options.home);
    this.claims = new Claims(options.home);
    this.worktrees = new WorktreeUpkeep(options.home, options.log);
    this.roster = options.role && new Roster(options.home, options.role, this.id);
    const { home, agents, log } = options;
    const { folders, claims, timing, id: bridge } = this;
    const shared = { home, bridge, agents, folders, claims, timing, log };
    this.projects = new Projects({
      ...shared,
      problem: () => this.unwritable,
      isLedElsewhere: (at, agent) => this.roster?.isLedElsewhere(at, agent) === true,
      onDisable: (id) => this.disable(id),
      onChange: () => this.changed(),
      onMoved: () => this.refresh(),
    });
    this.timer.set(0, () => this.refresh());
  }

  status(): BridgeStatus {
    const visible = [...this.projects.values()].flatMap((project) =>
      project.visible(project.agents.filter(({ agent }) => !agent.requestsOnly)),
    );
    return {
      state: this.state(),
      unwritable: this.unwritable,
      openRequests: this.hosts().reduce((sum, { requests }) => sum + requests.openCount, 0),
      auto: [...this.projects.values()]
        .flatMap(({ auto }) => auto ?? [])
        .filter(({ until = Infinity }) => until > this.timing.now()),
      agents: visible.map(({ adapter, workspace, agent }) => ({
        ...adapter.health(),
        folder: workspace.folder,
        name: agent.name,
      })),
    };
  }

  /** Whether stopping now would end a turn, or cut a command short. */
  isBusy(): boolean {
    return this.hosts().some(({ busy }) => busy);
  }

  /** The Discord addresses of each project that this bridge relays. */
  links(): Promise<Links[]> {
    return Promise.all([...this.projects.values()].map((project) => project.links()));
  }

  /** Applies a changed pairing or folder now, rather than within the next few seconds. */
  refresh(): void {
    if (this.stopped) return;
    try {
      this.reconcile();
      this.problem = undefined;
    } catch (error) {
      if (messageOf(error) !== this.problem) this.options.log.warn(messageOf(error));
      this.problem = messageOf(error);
    }
    this.publishLeads();
    this.options.awake?.set(this.hosts().some(({ awakeUntil }) => awakeUntil > this.timing.now()));
    this.timer.set(this.timing.stateMs, () => this.refresh());
    this.options.onChange?.();
  }

  /** Starts afresh, even after a refusal. */
  reconnect(): void {
    void this.disconnect();
    this.refusal = undefined;
    this.refresh();
  }

  async stop(): Promise<void> {
    this.stopped = true;
    this.timer.stop();
    this.roster?.withdraw();
    this.options.awake?.set(false);
    await this.disconnect();
  }

  private hosts(): AgentHost[] {
    return [...this.projects.values()].flatMap((project) => project.agents);
  }

  /** Only what it can serve now, so that a service with no way to the relay takes nothing over. */
  private publishLeads(): void {
    if (!this.roster) return;
    const state = this.state();
    this.roster.publish({
      state: state.name,
      problem: "problem" in state ? state.problem : undefined,
      hosts: [...this.projects.values()]
        .filter(({ socket }) => socket.state.name === "online")
        .flatMap(({ agents }) => agents)
        .filter(({ adapter }) => adapter.health().ready)
        .map(({ workspace, agent }) => ({ folder: workspace.folder, agent })),
    });
  }

  private state(): BridgeState {
    if (this.problem !== undefined) return { name: "broken", problem: this.problem };
    if (this.refusal) return this.refusal;
    const states = [...this.projects.values(), this.offers ?? []]
      .flat()
      .map(({ socket }) => socket.state);
    states.sort((a, b) => WORST_FIRST.indexOf(a.name) - WORST_FIRST.indexOf(b.name));
    return states[0] ?? { name: this.pairing ? "no_folder" : "unpaired" };
  }

  private reconcile(): void {
    const pairing = readPairing(this.options.home, this.options.proxy?.());
    if (JSON.stringify(pairing) !== JSON.stringify(this.pairing)) {
      void this.disconnect();
      this.pairing = pairing;
      this.refusal = undefined;
    }
    if (!pairing || this.refusal) return;
    const { home, log } = this.options;
    const { folders, timing } = this;
    this.leaveNotices ??= new LeaveNotices({ home, pairing, folders, timing });

    for (const folder of folders.unsaved()) folders.set(folder, false);
    const enabled = this.folders.enabled();
    const offered = this.options.folders?.().map(realFolder) ?? enabled;
    const wanted = new Set(offered.filter((folder) => enabled.includes(folder)));
    this.projects.keepOnly(wanted);
    // A conversation may span, or work in, a folder that this bridge does not serve.
    const answers = this.folders.answers();
    if (answers !== this.lastAnswers) {
      for (const project of this.projects.values()) project.resync();
    }
    this.lastAnswers = answers;
    this.worktrees.maskSecretsFor([...wanted]);
    this.roster?.read();
    for (const project of this.projects.values()) {
      project.reassign();
      for (const { requests } of project.agents) requests.checkBranches();
    }
    this.projects.joinAll(wanted, pairing);

    if (!this.options.folders) this.offerRepositories(pairing);

    const isEmptyWindow = this.options.folders?.().length === 0;
    if (!isEmptyWindow) this.leaveNotices.send([...this.projects.workspaces.values()]);

    const daily = Date.now() - this.prunedAt > DAY_MS;
    this.checkWritable(daily ? [this.claims.folder] : []);
    if (daily && this.unwritable === undefined) {
      this.prunedAt = Date.now();
      this.claims.prune(this.prunedAt);
      pruneState(listDrafts(home), this.prunedAt - DAY_MS);
      const removeOld = (): string[] => removeAttachments(home, this.prunedAt - LIMITS.historyMs);
      warnIfFails(log, removeOld, "Old attachments were not removed: ");
      pruneOfferedFiles(home, this.prunedAt);
      pruneReplacedFiles(home, this.prunedAt);
      void this.worktrees.prune(this.prunedAt);
      if (!existsSync(join(home, SNAPSHOTS_FOLDER))) return;
      import("./workspace/snapshots/prune.ts")
        .then(({ pruneSnapshots }) => pruneSnapshots(home, Date.now()))
        .catch((error: unknown) => log.warn(`Old snapshots were not removed: ${messageOf(error)}`));
    }
  }

  private offerRepositories(pairing: Pairing): void {
    const { projectFolders, timing, id: bridge } = this;
    if (projectFolders.paths().length === 0) {
      void this.offers?.socket.stop();
      this.offers = undefined;
      return;
    }
    this.offers ??= new RepositoryOffers({
      pairing,
      bridge,
      projectFolders,
      timing,
      log: this.options.log,
      enable: (folder) => this.enable(folder),
      onChange: () => this.changed(),
    });
  }

  /** It waits for the connection, since the relay may first move the folder to another project. */
  private enable(folder: string): Promise<OffersResult["enabled"]> {
    this.folders.set(folder, true);
    this.refresh();
    return pollUntil(() => {
      const workspace = this.projects.workspaces.get(folder);
      const state = workspace && this.projects.connectionOf(workspace)?.socket.state;
      if (!workspace || state?.name !== "online") return undefined;
      return { project: workspace.project.project, workspace: workspace.id };
    }, this.timing.answerMs);
  }

  private disable(id: string): void {
    const folder = [...this.projects.workspaces.values()].find((it) => it.id === id)?.folder;
    if (folder === undefined || !this.folders.isEnabled(folder)) return;
    this.options.log.warn(
      `${folder} is off: it was disabled while its state could not be written.`,
    );
    this.folders.set(folder, false);
    this.timer.set(0, () => this.refresh());
  }

  private checkWritable(folders: string[]): void {
    const problem = writeProblem(this.options.home, folders);
    if (problem === this.unwritable) return;
    this.unwritable = problem;
    if (problem !== undefined) this.options.log.warn(problem);
    for (const project of this.projects.values()) project.changed();
  }

  private changed(): void {
    const state = this.state();
    if (state.name === "refused" && !this.refusal) {
      // All projects use the machine's one token, so a single refusal disconnects them all.
      const problem = `${state.problem} Run /pair in Discord to pair again.`;
      this.refusal = { name: "refused", problem };
      this.options.log.warn(problem);
      void this.disconnect();
    }
    this.options.onChange?.();
  }

  private async disconnect(): Promise<void> {
    const projects = this.projects.clear();
    this.worktrees.maskSecretsFor([]);
    const { leaveNotices, offers } = this;
    this.leaveNotices = this.offers = undefined;
    await Promise.all([
      ...projects.map((project) => project.stop()),
      leaveNotices?.stop(),
      offers?.socket.stop(),
    ]);
  }
}
