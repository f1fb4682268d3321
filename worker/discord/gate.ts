import type { Database } from "../database.ts";
import { EVERY_ROUTE, heldFor, hold } from "./limiter.ts";
import type { Rest } from "./rest.ts";

/** With the burst, 48 calls in any second. Discord allows a bot 50, over all of its channels. */
const GAP_MS = 30;
const BURST = 15;
const UNREACHED_MS = 500;

interface Entrance {
  /** 0 if the call may go now, and otherwise when to ask again. */
  enter(): number | Promise<number>;
  shut(waitMs: number): void | Promise<void>;
}

/** Keeps the bot under Discord's global limit. There is one for the whole relay. */
export class Gate implements Entrance {
  /** When the calls let through so far would have ended, had each waited its turn. */
  private spentUntil = 0;
  private lastRetryAt = 0;

  constructor(
    private readonly db: Database,
    private readonly now: () => number,
  ) {}

  enter(): number {
    const now = this.now();
    const aheadMs = this.spentUntil - now - (BURST - 1) * GAP_MS;
    const waitMs = Math.max(aheadMs, heldFor(this.db, EVERY_ROUTE, now));
    if (waitMs <= 0) {
      this.spentUntil = Math.max(this.spentUntil, now) + GAP_MS;
      return 0;
    }
    // Those turned away come back one by one, not all at once.
    this.lastRetryAt = Math.max(this.lastRetryAt + GAP_MS, now + waitMs);
    return this.lastRetryAt - now;
  }

  shut(waitMs: number): void {
    hold(this.db, EVERY_ROUTE, this.now(), waitMs);
  }
}

/** A global limit that one project runs into holds all the others too. */
export function throughGate(gate: () => Entrance, rest: Rest): Rest {
  return async (call) => {
    const waitMs = await Promise.resolve(gate().enter()).catch(() => UNREACHED_MS);
    if (waitMs > 0) return { kind: "limited", waitMs, global: false };
    const result = await rest(call);
    if (result.kind === "limited" && result.global) {
      await Promise.resolve(gate().shut(result.waitMs)).catch(() => {});
    }
    return result;
  };
}
