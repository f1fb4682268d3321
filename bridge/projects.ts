import { ProjectConnection } from "./connection/project-connection.ts";
import { JoinedProjects } from "./state/joined.ts";
import { moveJournal } from "./state/journal.ts";
import type { Pairing } from "./state/pairing.ts";
import { warnIfFails } from "./system/log.ts";
import { identityOf, workspaceAt, type Workspace } from "./workspace/identity.ts";

type ConnectionOptions = ConstructorParameters<typeof ProjectConnection>[1];

interface Options extends Omit<ConnectionOptions, "pairing" | "identity" | "onMoved"> {
  /** The relay has moved a folder to another project, so some folders must join again. */
  onMoved: () => void;
}

/** Which folders a bridge has joined to which projects, with one connection for each project. */
export class Projects {
  /** Keyed by folder. */
  readonly workspaces = new Map<string, Workspace>();
  /** Keyed by `keyOf(workspace)`. */
  private readonly connections = new Map<string, ProjectConnection>();
  /** For each folder that the relay has moved to another project, that project. */
  private readonly moved = new Map<string, string>();
  /** Workspaces whose join record is not on disk yet. */
  private readonly unrecorded = new Set<Workspace>();

  constructor(private readonly options: Options) {}

  values(): Iterable<ProjectConnection> {
    return this.connections.values();
  }

  connectionOf(workspace: Workspace): ProjectConnection | undefined {
    return this.connections.get(keyOf(workspace));
  }

  joinAll(folders: Set<string>, pairing: Pairing): void {
    for (const folder of folders) {
      if (!this.workspaces.has(folder)) this.join(folder, pairing);
    }
    this.recordJoins(pairing);
  }

  keepOnly(folders: Set<string>): void {
    for (const workspace of this.workspaces.values()) {
      if (!folders.has(workspace.folder)) this.leave(workspace);
    }
  }

  /** Forgets every folder, and gives the connections for the caller to stop. */
  clear(): ProjectConnection[] {
    const connections = [...this.values()];
    this.connections.clear();
    this.workspaces.clear();
    this.unrecorded.clear();
    return connections;
  }

  private join(folder: string, pairing: Pairing): void {
    const { home, log } = this.options;
    const workspace = workspaceAt(folder, home, pairing.machine);
    workspace.project.project = this.moved.get(folder) ?? workspace.project.project;
    const connection =
      this.connectionOf(workspace) ??
      new ProjectConnection(workspace.project, {
        ...this.options,
        pairing,
        identity: identityOf(workspace),
        onMoved: (to) => this.move(workspace, to, pairing),
      });
    this.connections.set(keyOf(workspace), connection);
    this.workspaces.set(folder, workspace);
    this.unrecorded.add(workspace);
    // Before anything is sent, because disabling a folder finds its cards through this record.
    this.recordJoins(pairing);
    log.info(`Relaying ${folder}`);
    connection.add(workspace);
  }

  private leave(workspace: Workspace): void {
    const connection = this.connectionOf(workspace);
    this.workspaces.delete(workspace.folder);
    this.unrecorded.delete(workspace);
    this.options.log.info(`No longer relaying ${workspace.folder}`);
    const last = [...this.workspaces.values()].every((it) => keyOf(it) !== keyOf(workspace));
    if (last) this.connections.delete(keyOf(workspace));
    connection?.remove(workspace);
    if (last) void connection?.stop();
  }

  /** The connection's other workspaces leave too. They join again, and the relay moves each in turn. */
  private move(workspace: Workspace, project: string, { machine }: Pairing): void {
    const { home, log } = this.options;
    log.info(`${workspace.folder} shared a project with an unrelated folder, and gets another.`);
    for (const other of this.workspaces.values()) {
      if (keyOf(other) === keyOf(workspace)) this.leave(other);
    }
    this.moved.set(workspace.folder, project);
    warnIfFails(log, () => {
      moveJournal(home, machine, workspace, project);
      const joined = new JoinedProjects(home, machine);
      joined.add({ ...workspace, project: { ...workspace.project, project } });
      joined.remove(workspace);
    });
    this.options.onMoved();
  }

  private recordJoins({ machine }: Pairing): void {
    try {
      for (const workspace of this.unrecorded) {
        new JoinedProjects(this.options.home, machine).add(workspace);
        this.unrecorded.delete(workspace);
      }
    } catch {
      // The bridge's `checkWritable` names the cause, and the next refresh tries again.
    }
  }
}

/** The relay checks identity once for each socket, so only workspaces of one origin share one. */
function keyOf({ project, origin }: Workspace): string {
  return [project.project, origin?.identity, origin?.endpoint].join();
}
