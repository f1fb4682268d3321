import * as z from "zod";
import { MINUTE_MS } from "../../protocol/limits.ts";
import { flag, type Database } from "../database.ts";

const ProjectRow = z.object({
  id: z.string(),
  name: z.string(),
  guild_id: z.string().nullable(),
  channel_id: z.string().nullable(),
  channel_attempted: flag,
});
export type ProjectRow = z.infer<typeof ProjectRow>;

const Id = z.object({ id: z.string() });

/** Twice the age at which a signed interaction is refused, since clocks may be off either way. */
const DEDUP_WINDOW_MS = 10 * MINUTE_MS;

/** What belongs to the project as a whole. */
export class ProjectStore {
  constructor(private readonly db: Database) {}

  /** Stored, because an object that an alarm wakes does not know its own name. */
  adopt(id: string, name: string): void {
    this.db.run("INSERT OR IGNORE INTO project (id, name) VALUES (?, ?)", id, name);
  }

  get(): ProjectRow {
    const row = this.db.first(ProjectRow, "SELECT * FROM project");
    if (!row) throw new Error("No bridge has connected to this project");
    return row;
  }

  attemptChannel(): void {
    this.db.run("UPDATE project SET channel_attempted = 1 WHERE channel_attempted = 0");
  }

  setChannel(guild: string, id: string | null): void {
    this.db.run(
      "UPDATE project SET guild_id = ?, channel_id = ?, channel_attempted = 0",
      guild,
      id,
    );
  }

  revoke(machine: string): void {
    this.db.run("INSERT OR IGNORE INTO revoked_machines VALUES (?)", machine);
  }

  isRevoked(machine: string): boolean {
    return this.db.first(Id, "SELECT id FROM revoked_machines WHERE id = ?", machine) !== undefined;
  }

  /** False for an interaction that was handled before. */
  firstSight(interaction: string, now: number): boolean {
    // Ids grow with time, so looking at the oldest few is enough to keep the table short.
    this.db.run(
      "DELETE FROM interactions WHERE id IN (SELECT id FROM interactions LIMIT 4) AND at < ?",
      now - DEDUP_WINDOW_MS,
    );
    const insert = "INSERT OR IGNORE INTO interactions VALUES (?, ?) RETURNING id";
    return this.db.first(Id, insert, interaction, now) !== undefined;
  }
}
