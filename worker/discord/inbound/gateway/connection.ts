import * as z from "zod";
import { SECOND_MS } from "../../../../protocol/limits.ts";
import { messageOf, orUndefined, parseJson } from "../../../../protocol/parse.ts";
import { log } from "../../../log.ts";
import type { GatewaySocket } from "./socket.ts";
import type { GatewayState } from "./store.ts";

const OP = {
  dispatch: 0,
  heartbeat: 1,
  identify: 2,
  resume: 6,
  reconnect: 7,
  invalidSession: 9,
  hello: 10,
  heartbeatAck: 11,
};
/** GUILD_MESSAGES and MESSAGE_CONTENT. */
const INTENTS = (1 << 9) | (1 << 15);
const PROPERTIES = { os: "workerd", browser: "gravity-relay", device: "gravity-relay" };
const HELLO_MS = 10 * SECOND_MS;
/** Closing with 1000 ends the session. Any code of our own leaves it to be resumed. */
const CLOSE = { endSession: 1000, keepSession: 4900 };

/** The close codes after which Discord says not to reconnect, with the two that a user can mend. */
const FATAL_CODES = [4004, 4010, 4011, 4012, 4013, 4014];
const CAUSES: Record<number, string> = {
  4004: "Discord refused the bot token",
  4014: "the bot's Message Content intent is off",
};
/** Not authenticated, an invalid sequence number, and a session that timed out. */
const SESSION_ENDING_CODES = [4003, 4007, 4009];

const Frame = z.object({
  op: z.int(),
  d: z.unknown().optional(),
  s: z.int().nullish(),
  t: z.string().nullish(),
});
const Hello = z.object({ heartbeat_interval: z.number().min(SECOND_MS) });
const Ready = z.object({ session_id: z.string(), resume_gateway_url: z.string() });

export interface Ending {
  /** A clause for people. */
  cause: string;
  next: "resume" | "identify" | "stop";
}

export interface GatewayListener {
  dispatch(name: string, data: unknown): void;
  /** Events may have been missed: a session has begun or ended, or has skipped one. */
  gap(): void;
  /** A socket's event may have brought work forward. */
  changed(): void;
}

interface ConnectionListener extends GatewayListener {
  /** Called before an identify is sent. */
  identifying(): void;
  /** The session has begun, or has been resumed. */
  ready(): void;
  ended(ending: Ending): void;
}

/** Speaks the Gateway's protocol on one socket. It has no timer: its owner calls `beat`. */
export class GatewayConnection {
  ready = false;
  /** When `beat` is next due. */
  beatAt = Date.now() + HELLO_MS;
  /** The frames that have arrived since the owner last reset this. */
  frames = 0;
  private intervalMs = 0;
  /** Whether Discord has sent its hello, or acknowledged the last heartbeat. */
  private answered = false;
  private open = true;

  /** With a `session`, it resumes. Otherwise it identifies. */
  constructor(
    private readonly socket: GatewaySocket,
    private readonly token: string,
    public session: GatewayState["session"],
    private readonly listener: ConnectionListener,
  ) {
    socket.addEventListener("message", ({ data }) => this.handle(() => this.receive(data)));
    socket.addEventListener("close", ({ code }) => this.handle(() => this.end(endingOf(code))));
    socket.addEventListener("error", () => this.handle(() => this.end(endingOf(undefined))));
    socket.accept();
  }

  /** Sends a heartbeat, or gives up on a socket that left the last one unanswered. */
  beat(): void {
    if (!this.answered) return this.end({ cause: "the Gateway went silent", next: "resume" });
    this.answered = false;
    this.beatAt = Date.now() + this.intervalMs;
    this.send(OP.heartbeat, this.session?.sequence ?? null);
  }

  /** Nothing more is heard from the socket after this. */
  close(code = CLOSE.endSession): void {
    this.open = false;
    // It may have closed already.
    orUndefined(() => this.socket.close(code));
  }

  private handle(event: () => void): void {
    if (!this.open) return;
    try {
      event();
    } catch (error) {
      log("gateway_failed", { error: messageOf(error) });
      this.end({ cause: "the relay failed", next: "identify" });
    }
    this.listener.changed();
  }

  private receive(text: unknown): void {
    this.frames += 1;
    const frame = parseJson(Frame, String(text));
    if (!frame.ok) return this.end({ cause: "a frame could not be read", next: "identify" });
    const { op, d: data, s: sequence, t: name } = frame.value;
    switch (op) {
      case OP.hello:
        return this.greet(Hello.parse(data).heartbeat_interval);
      case OP.heartbeat:
        return this.send(OP.heartbeat, this.session?.sequence ?? null);
      case OP.heartbeatAck:
        this.answered = true;
        return;
      case OP.reconnect:
        return this.end({ cause: "Discord asked for a new connection", next: "resume" });
      case OP.invalidSession:
        return this.end({ cause: "Discord ended the session", next: data ? "resume" : "identify" });
      case OP.dispatch:
        return this.dispatch(name ?? "", data, sequence ?? 0);
    }
  }

  private greet(intervalMs: number): void {
    if (this.intervalMs > 0) return;
    this.intervalMs = intervalMs;
    this.answered = true;
    this.beatAt = Date.now() + Math.ceil(intervalMs * Math.random());
    const { token, session } = this;
    if (session) {
      return this.send(OP.resume, { token, session_id: session.id, seq: session.sequence });
    }
    this.listener.identifying();
    this.send(OP.identify, { token, intents: INTENTS, properties: PROPERTIES });
  }

  private dispatch(name: string, data: unknown, sequence: number): void {
    if (name === "READY") {
      const { session_id: id, resume_gateway_url: url } = Ready.parse(data);
      this.session = { id, url, sequence };
    } else if (this.session && sequence > this.session.sequence) {
      if (sequence > this.session.sequence + 1) this.listener.gap();
      this.session = { ...this.session, sequence };
    }
    if (name !== "READY" && name !== "RESUMED") return this.listener.dispatch(name, data);
    this.ready = true;
    this.listener.ready();
  }

  private send(op: number, data: unknown): void {
    try {
      this.socket.send(JSON.stringify({ op, d: data }));
    } catch {
      this.end(endingOf(undefined));
    }
  }

  private end(ending: Ending): void {
    this.close(ending.next === "resume" ? CLOSE.keepSession : CLOSE.endSession);
    this.listener.ended(ending);
  }
}

function endingOf(code: number | undefined): Ending {
  if (code === undefined || code < 4000)
    return { cause: "the connection was lost", next: "resume" };
  const cause = CAUSES[code] ?? `Discord closed the connection with code ${code}`;
  if (FATAL_CODES.includes(code)) return { cause, next: "stop" };
  return { cause, next: SESSION_ENDING_CODES.includes(code) ? "identify" : "resume" };
}
