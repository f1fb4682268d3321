import * as z from "zod";
import { DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS } from "../../../../protocol/limits.ts";
import { keyOf } from "../../../ids.ts";
import { log } from "../../../log.ts";
import type { Settings } from "../../../settings.ts";
import { reasonOf, type Rest } from "../../api/rest.ts";
import type { GatewayStatus } from "../typed/status.ts";
import { GATEWAY_LIMITS, reasonToRest, spentToday, type Activity } from "./budget.ts";
import { GatewayConnection, type Ending, type GatewayListener } from "./connection.ts";
import { openGatewaySocket, upgradeUrl } from "./socket.ts";
import type { GatewayStore } from "./store.ts";

/** The most calls to Discord that `tend` makes: one for the address, and the upgrade. */
export const GATEWAY_CALLS = 2;
/** Time is counted ahead, and again at the heartbeat that finds little left. Each count is a row. */
const AHEAD_MS = { counted: 5 * MINUTE_MS, least: MINUTE_MS };
/** The wait doubles with each attempt. A refusal is tried again too, as its cause may be mended. */
const RETRY_MS = { first: SECOND_MS, longest: 15 * MINUTE_MS, refused: HOUR_MS };
/** A connection that has lasted this long puts the wait back to its first value. */
const STEADY_MS = MINUTE_MS;
/** Discord allows one identify in five seconds. */
const IDENTIFY_GAP_MS = 6 * SECOND_MS;
/** Discord's own count covers other programs with this token, and a relay whose storage was lost. */
const IDENTIFIES_TO_LEAVE = 200;

const GatewayBot = z.object({
  url: z.string(),
  session_start_limit: z.object({ remaining: z.number() }),
});

/**
 * Holds a connection to Discord's Gateway while there is activity and budget. Each attempt, each
 * identify and each stretch of time is stored before it is used, so no crash loop can pass the limits.
 */
export class Gateway {
  private connection: GatewayConnection | undefined;
  private connectedAt = 0;

  constructor(
    private readonly settings: Settings,
    private readonly store: GatewayStore,
    private readonly activity: () => Activity,
    private readonly listener: GatewayListener,
  ) {
    const token = keyOf(settings.DISCORD_BOT_TOKEN);
    if (store.state.token === token) return;
    store.update({ token, session: null, attempts: 0, retryAt: 0, failure: null });
  }

  get live(): boolean {
    return this.connection?.ready ?? false;
  }

  status(): GatewayStatus {
    if (this.live) return { state: "live" };
    const resting = this.reasonToRest();
    if (resting) return { state: resting };
    const { failure } = this.store.state;
    if (failure === null) return { state: "connecting" };
    return { state: "failed", cause: failure, retryAt: Math.max(this.connectAt(), Date.now()) };
  }

  /** When `tend` next has work, or Infinity. */
  nextDue(): number {
    if (this.connection) return this.connection.beatAt;
    return this.reasonToRest() ? Infinity : this.connectAt();
  }

  /** Called from each alarm. It connects, sends a heartbeat or lets go, if any of those is due. */
  async tend(rest: Rest): Promise<void> {
    const { connection } = this;
    if (Date.now() < this.nextDue()) return;
    if (!connection) return this.connect(rest);
    if (Date.now() + AHEAD_MS.least > this.store.state.countedUntil) this.count();
    if (!this.reasonToRest()) return connection.beat();
    connection.close();
    this.connection = undefined;
    this.store.update({ session: null, attempts: 0, failure: null });
    this.listener.gap();
  }

  private reasonToRest(): ReturnType<typeof reasonToRest> {
    const spent = spentToday(this.store.state);
    const canConnect =
      this.connection || this.resumable() || spent.identifies < GATEWAY_LIMITS.identifies;
    return canConnect ? reasonToRest(spent, this.activity(), this.settings.DAILY_QUOTA) : "spent";
  }

  /** Discord keeps a lost session for "a few minutes". A resume that comes too late is just refused. */
  private resumable(): boolean {
    const { session, countedUntil } = this.store.state;
    return session !== null && Date.now() < countedUntil;
  }

  private connectAt(): number {
    const { retryAt, identifiedAt } = this.store.state;
    return Math.max(retryAt, this.resumable() ? 0 : identifiedAt + IDENTIFY_GAP_MS);
  }

  private async connect(rest: Rest): Promise<void> {
    const { store, settings, listener } = this;
    const { attempts } = store.state;
    const session = this.resumable() ? store.state.session : null;
    const waitMs = Math.min(RETRY_MS.first * 2 ** attempts, RETRY_MS.longest);
    // The session is stored again once it has been resumed. If that fails, the next try identifies.
    store.update({ session: null, attempts: attempts + 1, retryAt: Date.now() + waitMs });

    const address = session?.url ?? (await this.findAddress(rest));
    if (address === undefined) return;
    const url = upgradeUrl(address, settings.DISCORD_API_BASE);
    if (url === undefined) return this.fail("the Gateway's address is not one of Discord's");
    this.count();
    const socket = await openGatewaySocket(url);
    if (!socket) return this.fail("the Gateway did not take the connection");

    this.connectedAt = Date.now();
    this.connection = new GatewayConnection(socket, settings.DISCORD_BOT_TOKEN, session, {
      ...listener,
      identifying: () => {
        const spent = spentToday(store.state);
        const identifies = spent.identifies + 1;
        store.update({ identifiedAt: Date.now(), spent: { ...spent, identifies } });
      },
      ready: () => {
        store.update({ session: this.connection?.session ?? null, failure: null });
        listener.gap();
      },
      ended: (ending) => this.ended(ending),
    });
  }

  private async findAddress(rest: Rest): Promise<string | undefined> {
    const found = await rest({ method: "GET", path: "/gateway/bot", reply: GatewayBot });
    if (found.kind !== "ok") this.fail(reasonOf(found));
    else if (found.value.session_start_limit.remaining > IDENTIFIES_TO_LEAVE)
      return found.value.url;
    else this.fail("the bot is near Discord's daily limit of sessions", RETRY_MS.refused);
    return undefined;
  }

  private ended({ cause, next }: Ending): void {
    this.count();
    this.connection = undefined;
    if (next !== "resume") this.store.update({ session: null });
    this.fail(cause, next === "stop" ? RETRY_MS.refused : 0);
    this.listener.gap();
  }

  private fail(cause: string, waitMs = 0): void {
    log("gateway_down", { cause });
    const retryAt = Math.max(this.store.state.retryAt, Date.now() + waitMs);
    this.store.update({ failure: cause, retryAt });
  }

  /** Counts the frames so far and the time to come, and stores how far the session has got. */
  private count(): void {
    const { connection, store } = this;
    const { countedUntil, session, attempts } = store.state;
    const [now, spent] = [Date.now(), spentToday(store.state)];
    // An open socket was held until now, however late the alarm is.
    const from = Math.max(countedUntil, connection ? spent.day * DAY_MS : now);
    const until = Math.max(from, now + AHEAD_MS.counted);
    const frames = spent.frames + (connection?.frames ?? 0);
    store.update({
      countedUntil: until,
      spent: { ...spent, frames, heldMs: spent.heldMs + until - from },
      session: connection?.ready ? connection.session : session,
      attempts: this.live && now >= this.connectedAt + STEADY_MS ? 0 : attempts,
    });
    if (connection) connection.frames = 0;
  }
}
