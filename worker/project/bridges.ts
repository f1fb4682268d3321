import * as z from "zod";
import type { DownFrame } from "../../protocol/frames.ts";
import { HEARTBEAT } from "../../protocol/limits.ts";
import type { AgentRef } from "../../protocol/request.ts";

export const Machine = z.object({ id: z.string(), name: z.string() });
export type Machine = z.infer<typeof Machine>;

/** What is known of the bridge on a socket. It lives in the attachment, to outlast hibernation. */
export const Peer = z.object({
  machine: Machine,
  connectedAt: z.number(),
  /** Unset until its hello. */
  bridge: z.string().optional(),
  version: z.string().optional(),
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

export function readyKey({ workspace, agent }: AgentRef): string {
  return `${workspace}/${agent}`;
}

/** Which bridges are really there, and which one speaks for a workspace. */
export class Bridges {
  constructor(
    private readonly sockets: (machine?: string) => Socket[],
    private readonly now: () => number,
  ) {}

  /** Newest first. */
  online(machine?: string): Socket[] {
    const heard = this.sockets(machine).filter((socket) => {
      const heardAt = Math.max(socket.beatAt ?? 0, socket.peer.connectedAt);
      if (this.now() - heardAt < HEARTBEAT.silenceMs) return true;
      // Heartbeats do not wake us, so one that came back to life must be made to say hello again.
      socket.close(1001, "No heartbeat");
      return false;
    });
    return heard.sort((a, b) => b.peer.connectedAt - a.peer.connectedAt);
  }

  /** Only ever a bridge that can read that very workspace, on that machine: `bridges` first. */
  route(machine: Machine, ref: AgentRef, bridges: string[] = []): Socket | undefined {
    const key = readyKey(ref);
    const able = this.online(machine.id).filter(({ peer }) => peer.ready.includes(key));
    return bridges.flatMap((id) => able.filter(({ peer }) => peer.bridge === id))[0] ?? able[0];
  }
}
