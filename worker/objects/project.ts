import { DurableObject } from "cloudflare:workers";
import * as z from "zod";
import { MINUTE_MS, SECOND_MS } from "../../protocol/limits.ts";
import { messageOf } from "../../protocol/parse.ts";
import { ConnectQuery, FolderIdentity, type Moved } from "../../protocol/routes.ts";
import { throughGate } from "../discord/api/rate-gate.ts";
import { discordRest } from "../discord/api/rest.ts";
import { TypedMessages } from "../discord/inbound/typed/typed-messages.ts";
import type { Delivery, InboundResult } from "../discord/inbound/typed/message.ts";
import { LINGER_MS } from "../discord/outbox/drainer.ts";
import type { Env } from "../env.ts";
import { log } from "../log.ts";
import { badToken } from "../refusal.ts";
import { invoke } from "../remote.ts";
import { readSettings, Settings } from "../settings.ts";
import { wakeBy } from "./alarm.ts";
import { wireProject, type WiredProject } from "./project-wiring.ts";
import { readerOf, type Reader } from "./reader.ts";
import { Sockets } from "./sockets.ts";
import { directoryOf, projectOf } from "./stubs.ts";
import { whisper } from "./whisper.ts";

/** The query that the Worker forwards with an upgrade, once it has checked the token. */
const UpgradeQuery = ConnectQuery.extend({
  machine: z.string(),
  machineName: z.string(),
  away: z.enum(["yes", "no"]),
  stamp: z.string(),
});
export type UpgradeQuery = z.infer<typeof UpgradeQuery>;

/** If the object is evicted while it drains the outbox, an alarm takes over after this long. */
const TAKEOVER_MS = MINUTE_MS;
/** A deadline this far off gets its alarm only when the drain ends. By then it is often gone. */
const DISTANT_MS = 25 * SECOND_MS;
/** After an event this recent, another drain is likely before long. */
const ACTIVE_MS = 10 * SECOND_MS;

/** Passes platform events to a project's core. After each, it drains the outbox and sets the alarm. */
export class Project extends DurableObject<Env> {
  private readonly sockets = new Sockets(this.ctx);
  private built: WiredProject | undefined;
  private commits = 0;
  /** When a call from the Worker last changed something. Those come from what people do. */
  private calledAt = 0;
  private eventAt = 0;
  private alarmRunning = false;
  private draining = false;

  /** Runs any method of `ProjectServices`. Called through `projectOf`. */
  call(path: string[], args: unknown[]): Promise<unknown> {
    return this.run(async () => {
      const before = this.commits;
      const result = await invoke(this.wired.services, path, args);
      if (this.commits > before) this.calledAt = Date.now();
      return result;
    });
  }

  override async fetch(request: Request): Promise<Response> {
    const query = Object.fromEntries(new URL(request.url).searchParams);
    const { machine: id, machineName, away, stamp, ...connect } = UpgradeQuery.parse(query);
    const machine = { id, name: machineName };
    const identity = FolderIdentity.safeParse(query).data;
    const presence = { away: away === "yes", stamp };
    const { admission } = this.wired.core;
    // Bridges reconnect after a deploy, which may have turned typed messages on.
    this.wired.reports.reset();
    const result = await this.run(() =>
      admission.admit({ ...connect, machine }, identity, presence),
    );
    if (result.kind === "moved") {
      const message = "This folder belongs in another project.";
      const moved: Moved = { error: "moved", message, project: result.project };
      return Response.json(moved, { status: 409 });
    }
    if (result.kind === "revoked") return badToken();
    return new Response(null, { status: 101, webSocket: this.sockets.accept(machine) });
  }

  override async webSocketMessage(ws: WebSocket, data: string | ArrayBuffer): Promise<void> {
    try {
      await this.wired.core.frames.receive(this.sockets.of(ws), data);
      await this.afterEvent();
    } catch (error) {
      // The bridge would not notice a throw. After a close, it sends everything again.
      log("frame_failed", { error: messageOf(error) });
      this.sockets.of(ws).close(1011, "The relay could not handle a frame.");
    }
  }

  override async webSocketClose(ws: WebSocket): Promise<void> {
    const socket = this.sockets.of(ws);
    socket.close(1000, "");
    await this.run(() => this.wired.core.machines.reroute(socket.peer.machine.id));
  }

  override async webSocketError(ws: WebSocket): Promise<void> {
    await this.webSocketClose(ws);
  }

  override async alarm(): Promise<void> {
    let next: number;
    this.alarmRunning = true;
    try {
      const { core, drainer } = this.wired;
      core.budget.count("alarms");
      core.runDue();
      await drainer.drain();
      if (this.nextDue() === Infinity) this.wired.tidy();
      await core.removal.finish();
      next = this.nextDue();
      // An active project's next takeover is set now, since moving a later alarm forward writes a row.
      if (next !== Infinity && Date.now() - this.eventAt < ACTIVE_MS)
        next = Math.min(next, Date.now() + TAKEOVER_MS);
    } catch (error) {
      // The platform gives up on an alarm after six throws.
      log("alarm_failed", { error: messageOf(error) });
      next = Date.now() + MINUTE_MS;
    }
    this.alarmRunning = false;
    if (next !== Infinity) await this.ctx.storage.setAlarm(Math.max(next, Date.now()));
    await Promise.all([this.charge(), this.reportToReader(true)]);
  }

  /** The alarm does the posting. A post calls the Reader, and a chain of calls may be only 16 deep. */
  async takeTyped(...delivery: Delivery): Promise<InboundResult> {
    const { core, outbox } = this.wired;
    try {
      return await new TypedMessages(core, outbox, directoryOf(this.env)).take(...delivery);
    } finally {
      core.budget.count("requests");
      this.ctx.waitUntil(this.charge());
      if (!this.alarmRunning) await wakeBy(this.ctx.storage, this.nextDue());
    }
  }

  /** From now on each call to Discord asks the gate. */
  recallLease(): void {
    this.wired.lease.recall();
  }

  /** Work that only reads leaves nothing to post and moves no deadline, so it skips `afterEvent`. */
  private async run<T>(work: () => T | Promise<T>): Promise<T> {
    const before = this.commits;
    const result = await work();
    if (this.commits > before) await this.afterEvent();
    return result;
  }

  private async afterEvent(): Promise<void> {
    const { core, outbox } = this.wired;
    core.budget.count("requests");
    this.eventAt = Date.now();
    this.ctx.waitUntil(Promise.all([this.charge(), this.reportToReader(false)]));
    // A running alarm picks up new work itself, and sets the next one when it ends.
    if (this.alarmRunning) return;
    const soon = outbox.nextDue() < Date.now() + LINGER_MS;
    if (soon && !this.draining) this.ctx.waitUntil(this.drain());
    const next = this.draining ? core.nextDue() : this.nextDue();
    const waits = this.draining && next > Date.now() + DISTANT_MS;
    await wakeBy(this.ctx.storage, waits ? Date.now() + TAKEOVER_MS : next);
  }

  /** Posts at once: an alarm for each event would add a wait, a request and two rows written. */
  private async drain(): Promise<void> {
    let next = Date.now() + TAKEOVER_MS;
    this.draining = true;
    try {
      await this.wired.drainer.drain();
      next = this.nextDue();
    } catch (error) {
      log("drain_failed", { error: messageOf(error) });
    }
    this.draining = false;
    if (!this.alarmRunning) await wakeBy(this.ctx.storage, next);
    await Promise.all([this.charge(), this.reportToReader(true)]);
  }

  private nextDue(): number {
    return Math.min(this.wired.core.nextDue(), this.wired.drainer.nextDue());
  }

  private async charge(): Promise<void> {
    try {
      const { core, outbox } = this.wired;
      const id = core.store.find()?.id;
      if (id === undefined) return;
      await core.budget.charge(
        () => outbox.backlog(),
        (day, units) => directoryOf(this.env).spend(id, day, units),
      );
    } catch (error) {
      log("budget_failed", { error: messageOf(error) });
    }
  }

  /** The Reader needs our channel, and sets its pace by who is online and by activity. */
  private async reportToReader(mayHavePosted: boolean): Promise<void> {
    try {
      const { core, outbox, reports } = this.wired;
      const row = core.store.find();
      if (!row) return;
      await reports.update(
        { project: row.id, channel: row.channel_id, online: core.bridges.online().length > 0 },
        { person: this.calledAt, post: mayHavePosted ? outbox.postedAt : 0 },
        (report) => this.reader().report(report),
      );
    } catch (error) {
      log("reader_failed", { error: messageOf(error) });
    }
  }

  /** A stub for one call, which is counted against this project's budget. */
  private reader(): DurableObjectStub<Reader> {
    this.wired.core.budget.count("requests");
    return readerOf(this.env);
  }

  private get wired(): WiredProject {
    if (this.built) return this.built;
    const settings = readSettings(Settings, this.env);
    if (!settings.ok) throw new Error(settings.problem);
    return (this.built = wireProject({
      storage: this.ctx.storage,
      settings: settings.value,
      restWith: (lease) => {
        const rest = throughGate(() => this.reader(), discordRest(settings.value), lease);
        // A command in a thread finds its project through the Reader, which must know of it first.
        return (call) =>
          call.path.endsWith("/threads")
            ? this.reportToReader(false).then(() => rest(call))
            : rest(call);
      },
      sockets: (machine) => this.sockets.open(machine),
      others: {
        directory: directoryOf(this.env),
        admissionOf: (project) => projectOf(this.env, project).admission,
      },
      transcribe: this.env.AI && whisper(this.env.AI),
      onCommit: () => (this.commits += 1),
    }));
  }
}
