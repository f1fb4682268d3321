import type { DownFrame } from "../../protocol/frames.ts";
import { HEARTBEAT } from "../../protocol/limits.ts";
import { orUndefined } from "../../protocol/parse.ts";
import { Peer, type Machine, type Socket } from "../core/machines/bridges.ts";

/** The platform's hibernating WebSockets, as the core sees them. */
export class Sockets {
  private readonly known = new WeakMap<WebSocket, Socket>();

  constructor(private readonly ctx: DurableObjectState) {
    ctx.setWebSocketAutoResponse(new WebSocketRequestResponsePair(HEARTBEAT.ping, HEARTBEAT.pong));
  }

  /** Accepts a new socket, and gives the end that goes to the bridge. */
  accept(machine: Machine): WebSocket {
    const { 0: client, 1: server } = new WebSocketPair();
    this.ctx.acceptWebSocket(server, [machine.id]);
    this.of(server).update({ machine, connectedAt: Date.now(), ready: [], problems: [] });
    return client;
  }

  open(machine?: string): Socket[] {
    return this.ctx
      .getWebSockets(machine)
      .filter((ws) => ws.readyState === WebSocket.OPEN)
      .map((ws) => this.of(ws));
  }

  of(ws: WebSocket): Socket {
    const socket = this.known.get(ws) ?? new Hibernating(this.ctx, ws);
    this.known.set(ws, socket);
    return socket;
  }
}

class Hibernating implements Socket {
  private attached: Peer | undefined;

  constructor(
    private readonly ctx: DurableObjectState,
    private readonly ws: WebSocket,
  ) {}

  get peer(): Peer {
    return (this.attached ??= Peer.parse(this.ws.deserializeAttachment()));
  }

  get beatAt(): number | undefined {
    return this.ctx.getWebSocketAutoResponseTimestamp(this.ws)?.getTime();
  }

  update(peer: Peer): void {
    this.ws.serializeAttachment(peer);
    this.attached = peer;
  }

  /** Whatever a closed socket missed is sent again after its bridge's next hello. */
  send(frame: DownFrame): void {
    orUndefined(() => this.ws.send(JSON.stringify(frame)));
  }

  close(code: number, reason: string): void {
    orUndefined(() => this.ws.close(code, reason));
  }
}
