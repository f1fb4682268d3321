import * as z from "zod";
import { DAY_MS, MINUTE_MS } from "../../../protocol/limits.ts";
import { SELF_TEST } from "../../../protocol/self-test.ts";
import { flag, type Database } from "../../database.ts";
import { keyOf } from "../../ids.ts";
import type { Presence } from "../machines/directory.ts";
import type { Machine } from "../machines/bridges.ts";

const ProjectRow = z.object({
  id: z.string(),
  name: z.string(),
  /** The Directory has made sure that no other project has its name. */
  named: flag,
  /** The `FolderIdentity.identity` of the first folder that gave one. All others must match. */
  identity: z.string().nullable(),
  guild_id: z.string().nullable(),
  channel_id: z.string().nullable(),
  channel_attempted: flag,
  away: flag,
  presence_stamp: z.string(),
  /** Set from `/forget` until the project is fully deleted, or a bridge joins it again. */
  forgotten_at: z.number().nullable(),
});
export type ProjectRow = Readonly<z.infer<typeof ProjectRow>>;

const OutdatedBridge = z.object({ machine: z.string(), name: z.string(), version: z.string() });
export type OutdatedBridge = z.infer<typeof OutdatedBridge>;

/** Twice the age at which a signed interaction is refused, since clocks may be off either way. */
const DEDUP_WINDOW_MS = 10 * MINUTE_MS;

/** Enough to delete the channel, to ignore repeats, and to keep refusing what was turned off. */
const KEPT_WHEN_FORGOTTEN = [
  "project",
  "channel_tasks",
  "interactions",
  "revoked_machines",
  "disabled_workspaces",
  "rate_limits",
  "budget",
];

/** What belongs to the project as a whole. */
export class ProjectStore {
  /** A cache of the row, which nearly every event reads and few change. */
  private cache: { row: ProjectRow | undefined; epoch: number } | undefined;

  constructor(private readonly db: Database) {}

  /** The id is stored, because an object that an alarm wakes does not know its own name. */
  ensureExists(id: string, name: string): void {
    this.change("INSERT OR IGNORE INTO project (id, name) VALUES (?, ?)", id, name);
    this.change("UPDATE project SET forgotten_at = NULL WHERE forgotten_at IS NOT NULL");
  }

  forget(at: number): void {
    this.db.clear(KEPT_WHEN_FORGOTTEN);
    this.change(
      "UPDATE project SET channel_id = NULL, channel_attempted = 0, identity = NULL, named = 0, forgotten_at = ?",
      at,
    );
  }

  find(): ProjectRow | undefined {
    const { epoch } = this.db;
    if (this.cache?.epoch !== epoch) {
      this.cache = { row: this.db.first(ProjectRow, "SELECT * FROM project"), epoch };
    }
    return this.cache.row;
  }

  get(): ProjectRow {
    const row = this.find();
    if (!row) throw new Error("No bridge has connected to this project");
    return row;
  }

  /** A key that stays the same for one period, so that a notice shows once in each. */
  noticeKey(periodMs: number, kind: string, subject: string): string {
    return keyOf(kind, this.get().id, subject, String(Math.floor(Date.now() / periodMs)));
  }

  rename(name: string): void {
    this.change("UPDATE project SET name = ?, named = 1", name);
  }

  setIdentity(identity: string): void {
    this.change("UPDATE project SET identity = ? WHERE identity IS NULL", identity);
  }

  /** Notes the first endpoint of each scheme. False if the scheme has another. */
  acceptEndpoint(endpoint: string): boolean {
    const [scheme = ""] = endpoint.split(":");
    this.db.run("INSERT OR IGNORE INTO endpoints VALUES (?, ?)", scheme, endpoint);
    const query = "SELECT endpoint text FROM endpoints WHERE scheme = ?";
    return this.db.texts(query, scheme).includes(endpoint);
  }

  attemptChannel(): void {
    this.change("UPDATE project SET channel_attempted = 1 WHERE channel_attempted = 0");
  }

  setChannel(guild: string, id: string | null): void {
    this.change(
      "UPDATE project SET guild_id = ?, channel_id = ?, channel_attempted = 0",
      guild,
      id,
    );
  }

  /** Keeps the newest, in whatever order they arrive. */
  setPresence({ away, stamp }: Presence): void {
    // The self-test is run from the desk, and must post its card after `/back` too.
    if (this.get().id === SELF_TEST.project) return;
    if (BigInt(stamp) <= BigInt(this.get().presence_stamp)) return;
    this.change("UPDATE project SET away = ?, presence_stamp = ?", Number(away), stamp);
  }

  revoke(machine: string): void {
    this.db.run("INSERT OR IGNORE INTO revoked_machines VALUES (?)", machine);
    this.clearOutdated(machine);
    this.db.run("DELETE FROM disabled_workspaces WHERE machine = ?", machine);
  }

  noteOutdated({ id, name }: Machine, version: string): void {
    this.db.run("REPLACE INTO outdated_bridges VALUES (?, ?, ?, ?)", id, name, version, Date.now());
  }

  clearOutdated(machine: string): void {
    this.db.run("DELETE FROM outdated_bridges WHERE machine = ?", machine);
  }

  /** The machines whose bridge was turned away as too old, within the last day. */
  outdated(): OutdatedBridge[] {
    const query = "SELECT * FROM outdated_bridges WHERE at > ?";
    return this.db.all(OutdatedBridge, query, Date.now() - DAY_MS);
  }

  /** Remembers that a workspace is off, for as long as its machine cannot store that itself. */
  keepDisabled(machine: string, workspace: string, keep: boolean): void {
    const query = keep
      ? "INSERT OR IGNORE INTO disabled_workspaces VALUES (?, ?)"
      : "DELETE FROM disabled_workspaces WHERE machine = ? AND workspace = ?";
    this.db.run(query, machine, workspace);
  }

  keptDisabled(machine: string): string[] {
    const query = "SELECT workspace text FROM disabled_workspaces WHERE machine = ?";
    return this.db.texts(query, machine);
  }

  isRevoked(machine: string): boolean {
    return this.db.finds("SELECT 1 FROM revoked_machines WHERE id = ?", machine);
  }

  removeOldInteractions(): void {
    this.db.run("DELETE FROM interactions WHERE at < ?", Date.now() - DEDUP_WINDOW_MS);
  }

  /** False for an interaction that was handled before. */
  claimInteraction(interaction: string): boolean {
    // Ids grow with time, so looking at the oldest few is enough to keep the table short.
    this.db.run(
      "DELETE FROM interactions WHERE id IN (SELECT id FROM interactions LIMIT 4) AND at < ?",
      Date.now() - DEDUP_WINDOW_MS,
    );
    const insert = "INSERT OR IGNORE INTO interactions VALUES (?, ?) RETURNING id";
    return this.db.finds(insert, interaction, Date.now());
  }

  private change(...statement: Parameters<Database["run"]>): void {
    this.cache = undefined;
    this.db.run(...statement);
  }
}
