import { randomBytes } from "node:crypto";
import { DAY_MS } from "../protocol/limits.ts";
import type { Links } from "../protocol/links.ts";
import { messageOf } from "../protocol/parse.ts";
import { present } from "./agent-link.ts";
import type { Agent, Health } from "./agents/adapter.ts";
import { Farewells } from "./farewells.ts";
import type { LinkState } from "./link.ts";
import type { Log } from "./log.ts";
import { ProjectLink, type Auto } from "./project-link.ts";
import type { ProxySetting } from "./proxy.ts";
import { Claims } from "./state/claims.ts";
import { listDrafts, pruneState } from "./state/files.ts";
import { Folders, realFolder } from "./state/folders.ts";
import { readPairing, type Pairing } from "./state/pairing.ts";
import { Timer } from "./timer.ts";
import { TIMING, type Timing } from "./timing.ts";
import { workspaceAt, type Workspace } from "./workspace.ts";

export interface BridgeOptions {
  home: string;
  /** The folders to serve, of which only the enabled ones are. Without it, every enabled folder. */
  folders?: () => string[];
  agents: Agent[];
  log: Log;
  /** `status()` may have changed. */
  onChange?: () => void;
  /** The editor's setting. It is read at each refresh, and a change reconnects. */
  proxy?: () => ProxySetting;
  timing?: Partial<Timing>;
}

export type BridgeState =
  | LinkState
  | { name: "unpaired" | "no_folder" }
  | { name: "broken"; problem: string };

export interface BridgeStatus {
  state: BridgeState;
  openRequests: number;
  /** One entry for each project in which auto mode is on. */
  auto: Auto[];
  agents: (Health & { folder: string; name: string })[];
}

/** The worst state of any link is the bridge's. */
const WORST_FIRST: LinkState["name"][] = ["refused", "too_new", "offline", "connecting", "online"];

/** The machine's side. It follows the state on disk, so an editor and the CLI stay in step. */
export class Bridge {
  private readonly id = randomBytes(8).toString("hex");
  private readonly timing: Timing;
  private readonly folders: Folders;
  private readonly claims: Claims;
  private readonly timer = new Timer();
  private readonly projects = new Map<string, ProjectLink>();
  private readonly workspaces = new Map<string, Workspace>();
  private pairing: Pairing | undefined;
  private farewells: Farewells | undefined;
  /** Holds until the pairing changes, or someone asks for another try. */
  private refusal: BridgeState | undefined;
  private problem: string | undefined;
  private enabledBefore = "";
  private prunedAt = 0;
  private stopped = false;

  /** Calls `onChange` only after it has returned. */
  constructor(private readonly options: BridgeOptions) {
    this.timing = { ...TIMING, ...options.timing };
    this.folders = new Folders(options.home);
    this.claims = new Claims(options.home);
    this.timer.set(0, () => this.refresh());
  }

  status(): BridgeStatus {
    const agents = [...this.projects.values()].flatMap((project) => project.agents);
    return {
      state: this.state(),
      openRequests: agents.flatMap(({ waits }) => waits.all()).filter(({ asks }) => asks).length,
      auto: [...this.projects.values()]
        .flatMap(({ auto }) => auto ?? [])
        .filter(({ until = Infinity }) => until > this.timing.now()),
      agents: present(agents.filter(({ agent }) => !agent.asksOnly)).map(
        ({ adapter, workspace, agent }) => ({
          ...adapter.health(),
          folder: workspace.folder,
          name: agent.name,
        }),
      ),
    };
  }

  /** Where a person can read each project that is relayed from here. */
  links(): Promise<Links[]> {
    return Promise.all([...this.projects.values()].map((project) => project.links()));
  }

  /** Takes up a changed pairing or folder now, rather than within the next few seconds. */
  refresh(): void {
    if (this.stopped) return;
    try {
      this.reconcile();
      this.problem = undefined;
    } catch (error) {
      if (messageOf(error) !== this.problem) this.options.log.warn(messageOf(error));
      this.problem = messageOf(error);
    }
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
    await this.disconnect();
  }

  private state(): BridgeState {
    if (this.problem !== undefined) return { name: "broken", problem: this.problem };
    if (this.refusal) return this.refusal;
    const states = [...this.projects.values()].map(({ link }) => link.state);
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
    const { home } = this.options;
    const { folders, timing } = this;
    this.farewells ??= new Farewells({ home, pairing, folders, timing });

    const enabled = this.folders.enabled();
    const offered = this.options.folders?.().map(realFolder) ?? enabled;
    const wanted = new Set(offered.filter((folder) => enabled.includes(folder)));
    for (const workspace of this.workspaces.values()) {
      if (!wanted.has(workspace.folder)) this.leave(workspace);
    }
    // A conversation may span a folder that another bridge serves.
    if (enabled.join("\n") !== this.enabledBefore) {
      for (const project of this.projects.values()) project.resync();
    }
    this.enabledBefore = enabled.join("\n");
    for (const folder of wanted) {
      if (!this.workspaces.has(folder)) this.join(workspaceAt(folder, pairing.machine), pairing);
    }

    if (this.options.folders?.().length !== 0) this.farewells.send([...this.workspaces.values()]);

    if (Date.now() - this.prunedAt > DAY_MS) {
      this.prunedAt = Date.now();
      this.claims.prune(this.prunedAt);
      pruneState(listDrafts(home), this.prunedAt - DAY_MS);
    }
  }

  private join(workspace: Workspace, pairing: Pairing): void {
    const { home, agents, log } = this.options;
    const { folders, claims, timing, id: bridge } = this;
    const shared = { home, pairing, bridge, agents, folders, claims, timing, log };
    this.farewells?.joined(workspace);
    const project =
      this.projects.get(workspace.project.project) ??
      new ProjectLink(workspace.project, { ...shared, onChange: () => this.changed() });
    this.projects.set(workspace.project.project, project);
    this.workspaces.set(workspace.folder, workspace);
    log.info(`Relaying ${workspace.folder}`);
    project.add(workspace);
  }

  private leave(workspace: Workspace): void {
    const project = this.projects.get(workspace.project.project);
    this.workspaces.delete(workspace.folder);
    this.options.log.info(`No longer relaying ${workspace.folder}`);
    project?.remove(workspace);
    if (project?.agents.length !== 0) return;
    this.projects.delete(workspace.project.project);
    void project.stop();
  }

  private changed(): void {
    const state = this.state();
    if (state.name === "refused" && !this.refusal) {
      // The token is the machine's, so one refusal speaks for every project.
      const problem = `${state.problem} Run /pair in Discord to pair again.`;
      this.refusal = { name: "refused", problem };
      this.options.log.warn(problem);
      void this.disconnect();
    }
    this.options.onChange?.();
  }

  private async disconnect(): Promise<void> {
    const projects = [...this.projects.values()];
    this.projects.clear();
    this.workspaces.clear();
    const { farewells } = this;
    this.farewells = undefined;
    await Promise.all([...projects.map((project) => project.stop()), farewells?.stop()]);
  }
}
