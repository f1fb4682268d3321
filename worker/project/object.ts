import { DurableObject } from "cloudflare:workers";
import * as z from "zod";
import { HEARTBEAT, MINUTE_MS } from "../../protocol/limits.ts";
import { messageOf } from "../../protocol/parse.ts";
import { ConnectQuery } from "../../protocol/routes.ts";
import { discordRest } from "../discord/rest.ts";
import type { Env } from "../env.ts";
import { newId } from "../ids.ts";
import { log } from "../log.ts";
import { badToken } from "../routes/refusal.ts";
import { readSettings, Settings } from "../settings.ts";
import { Peer, type Socket } from "./bridges.ts";
import { ProjectCore } from "./core.ts";
import type { Overview } from "./overview.ts";
import type { Click, ClickResult } from "./requests.ts";

/** The query that the Worker forwards with an upgrade, once it has checked the token. */
const Admission = ConnectQuery.extend({ machine: z.string(), machineName: z.string() });
export type Admission = z.infer<typeof Admission>;

/** Turns platform events into calls on the core, and keeps the alarm set for its next deadline. */
export class Project extends DurableObject<Env> {
  private built: ProjectCore | undefined;
  private alarmRunning = false;

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env);
    ctx.setWebSocketAutoResponse(new WebSocketRequestResponsePair(HEARTBEAT.ping, HEARTBEAT.pong));
  }

  override fetch(request: Request): Response {
    const admission = Admission.parse(Object.fromEntries(new URL(request.url).searchParams));
    if (!this.core.admit(admission.machine, admission)) return badToken();
    const { 0: client, 1: server } = new WebSocketPair();
    const machine = { id: admission.machine, name: admission.machineName };
    this.ctx.acceptWebSocket(server, [machine.id]);
    const peer: Peer = { machine, connectedAt: Date.now(), ready: [], problems: [] };
    server.serializeAttachment(peer);
    return new Response(null, { status: 101, webSocket: client });
  }

  override async webSocketMessage(ws: WebSocket, data: string | ArrayBuffer): Promise<void> {
    try {
      await this.run((core) => core.receive(this.socket(ws), data));
    } catch (error) {
      // A throw would leave the bridge none the wiser. After a close it sends everything again.
      log("frame_failed", { error: messageOf(error) });
      this.socket(ws).close(1011, "The relay could not handle a frame.");
    }
  }

  override async webSocketClose(ws: WebSocket): Promise<void> {
    const socket = this.socket(ws);
    socket.close(1000, "");
    await this.run((core) => core.disconnected(socket.peer.machine.id));
  }

  override async webSocketError(ws: WebSocket): Promise<void> {
    await this.webSocketClose(ws);
  }

  override async alarm(): Promise<void> {
    let next: number;
    this.alarmRunning = true;
    try {
      await this.core.runDue();
      next = this.core.nextDue();
    } catch (error) {
      // The platform gives up on an alarm after six throws.
      log("alarm_failed", { error: messageOf(error) });
      next = Date.now() + MINUTE_MS;
    }
    this.alarmRunning = false;
    if (next !== Infinity) await this.ctx.storage.setAlarm(Math.max(next, Date.now()));
  }

  click(click: Click): Promise<ClickResult> {
    return this.run((core) => core.click(click));
  }

  revoke(machine: string): Promise<void> {
    return this.run((core) => core.revoke(machine));
  }

  overview(): Promise<Overview> {
    return this.run((core) => core.overview());
  }

  private async run<T>(event: (core: ProjectCore) => T): Promise<T> {
    const result = event(this.core);
    // A running alarm picks up new work itself, and sets the next one when it ends.
    if (this.alarmRunning) return result;
    const next = this.core.nextDue();
    if (next < ((await this.ctx.storage.getAlarm()) ?? Infinity)) {
      await this.ctx.storage.setAlarm(Math.max(next, Date.now()));
    }
    return result;
  }

  private get core(): ProjectCore {
    if (this.built) return this.built;
    const settings = readSettings(Settings, this.env);
    if (!settings.ok) throw new Error(settings.problem);
    return (this.built = new ProjectCore({
      storage: this.ctx.storage,
      settings: settings.value,
      rest: discordRest(settings.value),
      log,
      now: () => Date.now(),
      newId,
      sockets: (machine) =>
        this.ctx
          .getWebSockets(machine)
          .filter((ws) => ws.readyState === WebSocket.OPEN)
          .map((ws) => this.socket(ws)),
    }));
  }

  private socket(ws: WebSocket): Socket {
    const { ctx } = this;
    return {
      get peer() {
        return Peer.parse(ws.deserializeAttachment());
      },
      get beatAt() {
        return ctx.getWebSocketAutoResponseTimestamp(ws)?.getTime();
      },
      update: (peer) => ws.serializeAttachment(peer),
      send: (frame) => unlessClosed(() => ws.send(JSON.stringify(frame))),
      close: (code, reason) => unlessClosed(() => ws.close(code, reason)),
    };
  }
}

function unlessClosed(use: () => void): void {
  try {
    use();
  } catch {
    // Whatever a closed socket missed is sent again after its bridge's next hello.
  }
}
