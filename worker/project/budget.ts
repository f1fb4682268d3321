// Keeps one project from using up the day's quota, which all of a relay's projects share.
import * as z from "zod";
import { DAY_MS, LIMITS, MINUTE_MS } from "../../protocol/limits.ts";
import type { Database } from "../database.ts";

/**
 * One unit is a request, a row written or 50 rows read, as in the free plan's quotas, or 4 kB of a
 * frame, which keeps a month of them within its storage.
 */
const UNIT = { rowsRead: 50, chars: 4096 };
/** What a message that is still in the outbox will cost to post. */
const UNITS_TO_POST = 8;
/** Shares of the quota. The pool grows through the day, so a project is slowed and never cut off. */
const POOL = { atOnce: 0.8, byNight: 0.15 };
/** What is unsaved adds up to a tenth, for all the projects that one machine may have. */
const SAVE_EVERY = 1 / 10 / LIMITS.projectsPerMachine;
/** Sharing fewer would cost a good part of what it counts. */
const FEWEST_SHARED = 30;
const DAY_PAUSE_MS = 10 * MINUTE_MS;

const Spent = z.object({
  /** Quotas start afresh at midnight, UTC. */
  day: z.int(),
  own: z.number(),
  /** `own` when it was last shared, and at that time the outbox's debt and all other projects'. */
  shared: z.number(),
  owed: z.number(),
  others: z.number(),
  /** The end of the pause that its bridges were last given. */
  until: z.number(),
});
type Spent = z.infer<typeof Spent>;

export interface Pause {
  over: "minute" | "day";
  ms: number;
}

/** Notes a project's spending for a day, and gives that of all the others. */
export type Share = (day: number, units: number) => Promise<number>;

export class Budget {
  readonly framesPerMinute: number;
  private minute = { from: 0, frames: 0 };
  private counted = { read: 0, written: 0 };
  private unsaved: number;

  constructor(
    private readonly db: Database,
    private readonly quota: number,
    private readonly now: () => number,
  ) {
    this.framesPerMinute = LIMITS.framesPerMinute * Math.max(1, quota / LIMITS.dailyQuota);
    // What is unsaved goes with hibernation. Starting from an arbitrary part of a step makes up for
    // that on average, so even a slow trickle is counted, without a row for each event.
    this.unsaved = ((now() % 100) / 100) * quota * SAVE_EVERY;
  }

  /** Counts a frame that has come in. With a pause, it must not be taken. */
  admit(chars: number): Pause | undefined {
    if (this.now() >= this.minute.from + MINUTE_MS) this.minute = { from: this.now(), frames: 0 };
    this.minute.frames += 1;
    const spent = this.spent();
    const starts = spent.until <= this.now() && this.isOver(spent);
    if (starts) this.save({ ...spent, until: this.now() + DAY_PAUSE_MS });
    const pause = this.pause(starts ? undefined : spent);
    if (!pause) this.unsaved += Math.floor(chars / UNIT.chars);
    return pause;
  }

  pause({ until }: Spent = this.spent()): Pause | undefined {
    if (until > this.now()) return { over: "day", ms: until - this.now() };
    const ms = this.minute.from + MINUTE_MS - this.now();
    return this.minute.frames > this.framesPerMinute && ms > 0 ? { over: "minute", ms } : undefined;
  }

  /** After each event. Only now and then is there anything to write, or to share. */
  async charge(unposted: () => number, share: Share): Promise<void> {
    const { read, written } = this.db.rows;
    const { counted } = this;
    this.unsaved += Math.max(1, written - counted.written, (read - counted.read) / UNIT.rowsRead);
    this.counted = { read, written };
    const step = this.quota * SAVE_EVERY;
    if (this.unsaved < step) return;

    const spent = this.spent();
    spent.own += this.unsaved - (this.unsaved % step);
    this.unsaved %= step;
    if (spent.own - spent.shared < FEWEST_SHARED) return this.save(spent);
    const owed = unposted() * UNITS_TO_POST;
    this.save({ ...spent, shared: spent.own, owed });
    const others = await share(spent.day, spent.own + owed);
    const since = this.spent();
    if (since.day === spent.day && since.own > 0) this.save({ ...since, others });
  }

  /** A project may spend as much as it leaves for the others, so even several runaways leave some. */
  private isOver({ own, owed, others }: Spent): boolean {
    const pool = this.quota * (POOL.atOnce + (POOL.byNight * (this.now() % DAY_MS)) / DAY_MS);
    return own + owed > pool - others - own - owed;
  }

  private spent(): Spent {
    const day = Math.floor(this.now() / DAY_MS);
    const none = { day, own: 0, shared: 0, owed: 0, others: 0, until: 0 };
    return this.db.first(Spent, "SELECT * FROM budget WHERE day = ?", day) ?? none;
  }

  private save({ day, own, shared, owed, others, until }: Spent): void {
    const query =
      "REPLACE INTO budget (rowid, day, own, shared, owed, others, until) VALUES (1, ?, ?, ?, ?, ?, ?)";
    this.db.run(query, day, own, shared, owed, others, until);
  }
}
