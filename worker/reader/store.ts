import * as z from "zod";
import { LIMITS } from "../../protocol/limits.ts";
import { Database, flag, type Storage } from "../database.ts";
import { RATE_LIMITS_TABLE } from "../discord/limiter.ts";
import { snowflakeAt } from "../discord/snowflake.ts";

/** Append only: a released entry never changes. */
const MIGRATIONS = [
  `
  CREATE TABLE projects (project TEXT PRIMARY KEY, channel TEXT NOT NULL, online INTEGER NOT NULL) WITHOUT ROWID;
  CREATE TABLE cursors (place TEXT PRIMARY KEY, last TEXT NOT NULL, at INTEGER NOT NULL) WITHOUT ROWID;
  CREATE TABLE reading (since INTEGER, active_at INTEGER NOT NULL, explained INTEGER NOT NULL, problem TEXT);
  INSERT INTO reading VALUES (NULL, 0, 0, NULL);
  ${RATE_LIMITS_TABLE}
  `,
] as const;

const Watched = z.object({ project: z.string(), channel: z.string(), online: flag });
export type Watched = z.infer<typeof Watched>;

const Reading = z.object({
  /** When reading was turned on. Nothing older is ever a prompt. */
  since: z.number().nullable(),
  active_at: z.number(),
  /** The missing Message Content intent has been explained. */
  explained: flag,
  problem: z.string().nullable(),
});
export type Reading = z.infer<typeof Reading>;

export class ReaderStore {
  readonly db: Database;

  constructor(
    storage: Storage,
    private readonly now: () => number,
  ) {
    this.db = new Database(storage, MIGRATIONS);
  }

  watch({ project, channel, online }: Watched): void {
    this.db.run(
      `INSERT INTO projects VALUES (?1, ?2, ?3)
       ON CONFLICT (project) DO UPDATE SET channel = ?2, online = ?3 WHERE (channel, online) != (?2, ?3)`,
      project,
      channel,
      Number(online),
    );
  }

  forget(project: string): void {
    this.db.run("DELETE FROM projects WHERE project = ?", project);
  }

  projects(): Watched[] {
    return this.db.all(Watched, "SELECT * FROM projects");
  }

  reading(): Reading {
    return Reading.parse(this.db.first(z.unknown(), "SELECT * FROM reading"));
  }

  update(changes: Partial<Reading>): void {
    const before = this.reading();
    const { since, active_at: activeAt, explained, problem } = { ...before, ...changes };
    if (JSON.stringify(before) === JSON.stringify({ ...before, ...changes })) return;
    const query = "UPDATE reading SET since = ?, active_at = ?, explained = ?, problem = ?";
    this.db.run(query, since, activeAt, Number(explained), problem);
  }

  /** The id after which a place is unread. A prompt that old would have lapsed, so a day is the most. */
  cursor(place: string): bigint {
    const floor = Math.max(this.reading().since ?? this.now(), this.now() - LIMITS.promptMs);
    const Cursor = z.object({ last: z.string() });
    const last = BigInt(
      this.db.first(Cursor, "SELECT last FROM cursors WHERE place = ?", place)?.last ?? 0,
    );
    const earliest = BigInt(snowflakeAt(floor));
    return last > earliest ? last : earliest;
  }

  advance(place: string, last: bigint): void {
    if (last <= this.cursor(place)) return;
    this.db.run("DELETE FROM cursors WHERE at < ?", this.now() - 2 * LIMITS.promptMs);
    this.db.run("REPLACE INTO cursors VALUES (?, ?, ?)", place, String(last), this.now());
  }
}
