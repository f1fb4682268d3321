import * as z from "zod";
import { SlowdownLevel, type DownFrame } from "../../../protocol/frames.ts";
import { HEARTBEAT } from "../../../protocol/limits.ts";
import type { AgentRef } from "../../../protocol/request.ts";

export const Machine = z.object({ id: z.string(), name: z.string() });
export type Machine = z.infer<typeof Machine>;

/** What is known of the bridge on a socket. It lives in the attachment, to outlast hibernation. */
export const Peer = z.object({
  machine: Machine,
  connectedAt: z.number(),
  /** Unset until its hello. */
  bridge: z.string().optional(),
  version: z.string().optional(),
  /** When it last sent its status, which is when it is handed the machine's unfinished work. */
  statusAt: z.number().optional(),
  /** The pause that it was last told of. */
  slowed: z
    .object({ level: z.enum(["minute", ...SlowdownLevel.options]), until: z.number() })
    .optional(),
  ready: z.array(z.string()),
  problems: z.array(z.string()),
});
export type Peer = z.infer<typeof Peer>;

export interface Socket {
  readonly peer: Peer;
  /** The time of the last heartbeat, if there has been one. */
  readonly beatAt: number | undefined;
  update(peer: Peer): void;
  send(frame: DownFrame): void;
  close(code: number, reason: string): void;
}

export type BridgeSummary = { machine: string; name: string; version: string; problems: string[] };

export function readyKey({ workspace, agent }: AgentRef): string {
  return `${workspace}/${agent}`;
}

function lastHeardAt({ beatAt = 0, peer }: Socket): number {
  return Math.max(beatAt, peer.connectedAt);
}

function silentAt(socket: Socket): number {
  return lastHeardAt(socket) + HEARTBEAT.silenceMs;
}

/** The connected bridges: which are alive, which one serves a workspace, and the frames for them. */
export class Bridges {
  private unsent: [Socket, DownFrame][] = [];

  constructor(private readonly sockets: (machine?: string) => Socket[]) {}

  /** Waits for the commit, since a decision that is rolled back must never reach a machine. */
  send(socket: Socket | undefined, frame: DownFrame): void {
    if (socket) this.unsent.push([socket, frame]);
  }

  /** Called once the transaction has committed. */
  flush(): void {
    for (const [socket, frame] of this.unsent) socket.send(frame);
  }

  /** Called at the end of each transaction. */
  reset(): void {
    this.unsent = [];
  }

  close(code: number, reason: string, machine?: string): void {
    for (const socket of this.sockets(machine)) socket.close(code, reason);
  }

  /** Newest first. */
  online(machine?: string): Socket[] {
    return this.sockets(machine)
      .filter((socket) => Date.now() < silentAt(socket))
      .sort((a, b) => b.peer.connectedAt - a.peer.connectedAt);
  }

  /** The bridges that are online and have said hello. */
  summaries(): BridgeSummary[] {
    return this.online().flatMap(({ peer: { machine, version, problems } }) =>
      version === undefined ? [] : [{ machine: machine.id, name: machine.name, version, problems }],
    );
  }

  /**
   * Closes silent sockets, and gives their machines. Heartbeats do not wake the object, so it would
   * not notice such a bridge come back. Closing makes the bridge connect and say hello again.
   */
  dropSilent(): Set<string> {
    const silent = this.sockets().filter((socket) => Date.now() >= silentAt(socket));
    for (const socket of silent) socket.close(1001, "No heartbeat");
    return new Set(silent.map(({ peer }) => peer.machine.id));
  }

  /** When to check a bridge that has been silent since another on its machine sent a status. */
  nextDue(): number {
    const sockets = this.sockets();
    const doubted = sockets.filter((socket) =>
      sockets.some(
        ({ peer }) =>
          peer.machine.id === socket.peer.machine.id &&
          peer.bridge !== socket.peer.bridge &&
          (peer.statusAt ?? 0) >= lastHeardAt(socket),
      ),
    );
    return Math.min(...doubted.map(silentAt));
  }

  /** A bridge on that machine that can read that agent and workspace, preferring `bridges`. */
  route(machine: Machine, ref: AgentRef, bridges: string[] = []): Socket | undefined {
    const key = readyKey(ref);
    const able = this.online(machine.id).filter(({ peer }) => peer.ready.includes(key));
    return bridges.flatMap((id) => able.filter(({ peer }) => peer.bridge === id))[0] ?? able[0];
  }
}
