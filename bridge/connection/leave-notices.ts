import { RelaySocket } from "./relay-socket.ts";
import type { ConnectionContext } from "../agents/context.ts";
import { workspaceId } from "../state/folders.ts";
import { JoinedProjects, type JoinRecord } from "../state/joined.ts";
import { tryTo } from "../system/files.ts";
import type { Workspace } from "../workspace/identity.ts";

interface Options extends Pick<ConnectionContext, "home" | "pairing" | "folders" | "timing"> {
  /** The relay has acknowledged one notice. */
  onAcknowledged?: () => void;
}

/**
 * Tells a project that a workspace has left it, so that the relay withdraws the workspace's cards.
 * Which notices are due is read from disk, because a folder can be disabled while no bridge runs.
 */
export class LeaveNotices {
  private readonly joined: JoinedProjects;
  private readonly sockets = new Map<string, RelaySocket>();
  /** By join record, in case the disk cannot store it. The value is whether "off" was unsaved. */
  private readonly acked = new Map<string, boolean>();

  constructor(private readonly options: Options) {
    this.joined = new JoinedProjects(options.home, options.pairing.machine);
  }

  get pending(): boolean {
    return this.sockets.size > 0;
  }

  /** A notice is due for a folder that is off, and for one in `current` that has changed project. */
  send(current: Workspace[]): void {
    const leaving = this.joined.leaving(this.options.folders, current);
    const isLeaving = (file: string): boolean => leaving.some((record) => record.file === file);
    for (const file of this.sockets.keys()) if (!isLeaving(file)) void this.close(file);
    for (const file of this.acked.keys()) if (!isLeaving(file)) this.acked.delete(file);
    for (const record of leaving) {
      const unsaved = this.options.folders.unsaved().map(workspaceId).includes(record.id);
      if (this.sockets.has(record.file) || this.acked.get(record.file) === unsaved) continue;
      this.sockets.set(record.file, this.open(record, unsaved));
    }
  }

  async stop(): Promise<void> {
    await Promise.all([...this.sockets.keys()].map((file) => this.close(file)));
  }

  private open(record: JoinRecord, unsaved: boolean): RelaySocket {
    const { id, project, file } = record;
    const socket: RelaySocket = new RelaySocket({
      ...this.options,
      project,
      bridge: "leave-notice",
      log: { info: () => {}, warn: () => {} },
      onChange: () => {},
      onFrame: ({ type }) => {
        if (type === "welcome") socket.send({ type: "disabled", id, workspace: id, unsaved });
        if (type !== "ack") return;
        this.acked.set(file, unsaved);
        // The state folder's problem is reported elsewhere, and telling the relay twice is harmless.
        if (!unsaved) tryTo(() => this.joined.markLeft(record));
        void this.close(file);
        this.options.onAcknowledged?.();
      },
    });
    return socket;
  }

  private async close(file: string): Promise<void> {
    const socket = this.sockets.get(file);
    this.sockets.delete(file);
    await socket?.stop();
  }
}
