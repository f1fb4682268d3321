import {
  CLOSE,
  parseUp,
  TOO_MANY_OPEN,
  type DownFrame,
  type UpFrame,
} from "../../protocol/frames.ts";
import { LIMITS } from "../../protocol/limits.ts";
import type { ConnectQuery } from "../../protocol/routes.ts";
import { PROTOCOL, VERSION } from "../../protocol/version.ts";
import { Database, type Storage } from "../database.ts";
import type { Rest } from "../discord/rest.ts";
import type { Log } from "../log.ts";
import type { Settings } from "../settings.ts";
import { Bridges, readyKey, type Socket } from "./bridges.ts";
import { MIGRATIONS } from "./migrations.ts";
import { Courier } from "./outbox/courier.ts";
import { Drainer } from "./outbox/drainer.ts";
import { Outbox } from "./outbox/outbox.ts";
import { overviewOf, type Overview } from "./overview.ts";
import { ProjectStore } from "./project-store.ts";
import { RequestStore } from "./request-store.ts";
import { Requests, type Click, type ClickResult } from "./requests.ts";

/** Everything that a project's rules need from outside. */
export interface Platform {
  storage: Storage;
  settings: Settings;
  rest: Rest;
  log: Log;
  now: () => number;
  newId: () => string;
  sockets: (machine?: string) => Socket[];
}

/** A project's rules. It keeps nothing in memory that matters, so it can be rebuilt at any step. */
export class ProjectCore {
  private readonly db: Database;
  private readonly project: ProjectStore;
  private readonly store: RequestStore;
  private readonly bridges: Bridges;
  private readonly outbox: Outbox;
  private readonly drainer: Drainer;
  private readonly requests: Requests;
  private unsent: [Socket, DownFrame][] = [];

  constructor(private readonly platform: Platform) {
    const { storage, settings, now, newId, sockets } = platform;
    const db = (this.db = new Database(storage, MIGRATIONS));
    const project = (this.project = new ProjectStore(db));
    const store = (this.store = new RequestStore(db));
    const bridges = (this.bridges = new Bridges(sockets, now));
    const outbox = (this.outbox = new Outbox(db, now));
    this.drainer = new Drainer(outbox, new Courier({ ...platform, db, outbox, project }), now);
    this.requests = new Requests({
      store,
      project,
      outbox,
      bridges,
      owners: settings.OWNER_IDS,
      now,
      newId,
      send: (socket, frame) => this.unsent.push([socket, frame]),
    });
  }

  /** False for a machine that was revoked after the Directory let it through. */
  admit(machine: string, { project, name }: ConnectQuery): boolean {
    this.project.adopt(project, name);
    return !this.project.isRevoked(machine);
  }

  receive(socket: Socket, data: string | ArrayBuffer): void {
    const refuse = (code: string, message: string, id?: string): void =>
      socket.send({ type: "refused", code, message, id });
    if (this.project.isRevoked(socket.peer.machine.id)) return;
    if (typeof data !== "string") return refuse("malformed", "Frames must be JSON text.");
    if (data.length > LIMITS.frameBytes || new Blob([data]).size > LIMITS.frameBytes) {
      return refuse("too_large", `A frame may hold at most ${LIMITS.frameBytes} bytes.`);
    }
    const parsed = parseUp(data);
    if (!parsed.ok) return refuse("malformed", `Malformed frame: ${parsed.problem}`, parsed.id);
    const frame = parsed.value;
    if (!frame) return;
    if (frame.type === "hello") return this.greet(socket, frame);
    const { bridge } = socket.peer;
    if (bridge === undefined) return refuse("no_hello", "The first frame must be a hello.");
    this.transact(() => this.handle(socket, bridge, frame));
  }

  disconnected(machine: string): void {
    this.transact(() => this.requests.reroute(machine));
  }

  click(click: Click): ClickResult {
    return this.transact(() =>
      this.project.firstSight(click.interaction, this.platform.now())
        ? this.requests.click(click)
        : { kind: "taken" },
    );
  }

  revoke(machine: string): void {
    this.transact(() => {
      this.project.revoke(machine);
      this.requests.abandon(machine, "revoked");
    });
    for (const socket of this.platform.sockets(machine)) {
      socket.close(CLOSE.revoked, "This machine was revoked in Discord.");
    }
  }

  /** Someone is looking, perhaps after a repair: check the open cards, and retry what is stuck. */
  overview(): Overview {
    return this.transact(() => {
      const live = this.store.live();
      for (const request of live) this.outbox.verify(request.id, "reading");
      this.outbox.retryProblems();
      return overviewOf(this.project.get(), live, this.bridges.online(), this.outbox);
    });
  }

  async runDue(): Promise<void> {
    this.transact(() => this.requests.runDue());
    await this.drainer.drain();
  }

  /** When `runDue` next has work, or Infinity. */
  nextDue(): number {
    return Math.min(this.store.nextDue(), this.outbox.nextDue());
  }

  private greet(socket: Socket, hello: Extract<UpFrame, { type: "hello" }>): void {
    if (hello.protocol > PROTOCOL) {
      const reason = `This bridge is newer than the relay (${VERSION}). Deploy the relay again.`;
      return socket.close(CLOSE.tooNew, reason);
    }
    socket.update({ ...socket.peer, bridge: hello.bridge, version: hello.version });
    socket.send({ type: "welcome", version: VERSION, now: this.platform.now() });
  }

  private handle(socket: Socket, bridge: string, frame: Exclude<UpFrame, { type: "hello" }>): void {
    const { machine } = socket.peer;
    switch (frame.type) {
      case "status":
        socket.update({
          ...socket.peer,
          ready: frame.agents.filter(({ ready }) => ready).map(readyKey),
          // An attachment holds 16 kB.
          problems: frame.agents.flatMap(({ problem }) => problem ?? []).slice(0, 3),
        });
        return this.requests.reroute(machine.id);
      case "waiting":
        if (!this.requests.report(machine, bridge, frame)) {
          const message = `A project may have at most ${LIMITS.openRequests} open requests.`;
          this.unsent.push([socket, { type: "refused", code: TOO_MANY_OPEN, message }]);
        }
        return;
      case "outcome":
        this.requests.settle(machine, bridge, frame);
        this.unsent.push([socket, { type: "ack", id: frame.id }]);
        return;
      case "disabled":
        this.requests.abandon(machine.id, "disabled", frame.workspace);
        this.unsent.push([socket, { type: "ack", id: frame.id }]);
    }
  }

  /** Frames wait for the commit: a decision that was rolled back must never reach a machine. */
  private transact<T>(change: () => T): T {
    this.unsent = [];
    const result = this.db.transaction(change);
    for (const [socket, frame] of this.unsent) socket.send(frame);
    this.drainer.wake();
    return result;
  }
}
