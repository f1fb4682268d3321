import * as z from "zod";
import { SECOND_MS } from "../../../protocol/limits.ts";
import { json, type Database } from "../../database.ts";
import { keyOf } from "../../ids.ts";
import { Message } from "../api/message.ts";
import { DUE_AT, DueTimes, PARKED_ROWS, QUEUED_POSTS } from "./due-times.ts";
import { columnsOf, type Problem } from "./problems.ts";
import type { Schedule } from "./schedule.ts";
import { OutboxRow, discordIdOf, onPost, UNSENT, type Posting, type Transition } from "./state.ts";

const OutboxThread = z.object({
  key: z.string(),
  name: z.string(),
  discord_id: z.string().nullable(),
  /** The people whom the relay has added, or is about to. */
  members: json(z.array(z.string())),
});
export type OutboxThread = z.infer<typeof OutboxThread>;

const OutboxMessage = OutboxRow.extend({ message: json(Message) });
export type OutboxMessage = z.infer<typeof OutboxMessage>;

/** The text is left as JSON, for readers that only compare it or do not need it. */
const RawMessage = OutboxRow.extend({ message: z.string(), expires_at: z.number().nullable() });
type RawMessage = z.infer<typeof RawMessage>;

/** A state's `id` is read from `discord_id`, so that a posted row can hold the default state. */
const SELECT = `SELECT key, thread, json_set(state, '$.id', discord_id) state, ${DUE_AT} due_at,
  keep, version, direct_edits, generation, refused, failures, problem_at, expires_at, message
  FROM messages`;

/** The key of the message in thread `?1` that is the first to be due by `?2`. */
const NEXT_KEY = `SELECT key FROM (
    SELECT * FROM (SELECT key, due_at, position FROM messages
      WHERE thread = ?1 AND due_at BETWEEN 0 AND ?2 ORDER BY due_at, position LIMIT 1)
    UNION ALL
    SELECT key, parked_due_at, position FROM messages WHERE ${PARKED_ROWS} AND parked_due_at <= ?2
  ) ORDER BY due_at, position LIMIT 1`;

/**
 * The transition for a message that is gone from Discord. It is SQL because it may apply to all of
 * history at once. Only a kept message, or one that was still to be posted, is posted again.
 */
const WANTED = "keep OR (discord_id IS NULL AND due_at IS NOT NULL)";
const ON_DELETED = `UPDATE messages SET discord_id = NULL, generation = generation + 1, lively = 0,
  state = json_object('name', iif(${WANTED}, 'unsent', 'deleted')), due_at = iif(${WANTED}, 0, NULL)`;

/** Reads and writes the state of the outbox's messages and threads. */
export class OutboxStore {
  /**
   * When each message was added, until its first post. Its row may say `posting` already (see
   * `Outbox.put`), but until this object is evicted we know that it is unsent.
   */
  readonly untried = new Map<string, number>();
  readonly dueTimes: DueTimes;

  constructor(
    private readonly db: Database,
    private readonly schedule: Schedule,
  ) {
    this.dueTimes = new DueTimes(db);
  }

  /** Longest waiting first. */
  dueThreads(limit: number): OutboxThread[] {
    const query = "SELECT * FROM threads WHERE key = ?";
    const due = this.schedule.list().filter(({ at }) => at <= Date.now());
    return due.slice(0, limit).flatMap(({ thread }) => this.db.all(OutboxThread, query, thread));
  }

  next(thread: string): OutboxMessage | undefined {
    const query = `${SELECT} WHERE key = (${NEXT_KEY})`;
    return this.asKnown(this.db.first(OutboxMessage, query, thread, Date.now()));
  }

  message(key: string): OutboxMessage | undefined {
    return this.asKnown(this.db.first(OutboxMessage, `${SELECT} WHERE key = ?`, key));
  }

  get(key: string): RawMessage | undefined {
    return this.asKnown(this.db.first(RawMessage, `${SELECT} WHERE key = ?`, key));
  }

  owns(discordId: string): boolean {
    return this.db.finds("SELECT 1 FROM messages WHERE discord_id = ?", discordId);
  }

  /** Stores a post before it goes out, since this object may be evicted before the answer. */
  claim(row: OutboxRow, fingerprint: string): Posting {
    const [now, addedAt = 0] = [Date.now(), this.untried.get(row.key)];
    this.untried.delete(row.key);
    // If the insert stored the same claim a moment ago, no row is written.
    const state = onPost(row, fingerprint, now - addedAt <= SECOND_MS ? addedAt : now);
    const query = "UPDATE messages SET state = ?1 WHERE key = ?2 AND state != ?1";
    this.db.run(query, JSON.stringify(state), row.key);
    return state;
  }

  /** Applies a call's result, unless the message was deleted during the call. Gives the new row. */
  apply(sent: OutboxRow, transition: Transition = () => ({})): OutboxRow {
    const row = this.get(sent.key);
    if (row?.generation !== sent.generation) return sent;
    const changes = transition(row, Date.now());
    this.save(row, changes);
    return { ...row, ...changes };
  }

  save(
    row: OutboxRow,
    { state, due_at: dueAt, ...changes }: Partial<RawMessage>,
    lively?: boolean,
  ): void {
    const isPosted = "id" in (state ?? row.state);
    const due = dueAt !== undefined && this.dueTimes.columnsFor(row.key, dueAt, isPosted, lively);
    const ofState = state && { state: JSON.stringify(state), discord_id: discordIdOf(state) };
    const columns = Object.entries({ ...changes, ...due, ...ofState });
    if (columns.length === 0) return;
    const set = columns.map(([name]) => `${name} = ?`).join(", ");
    const values = columns.map(([, value]) => (typeof value === "boolean" ? Number(value) : value));
    const query = `UPDATE messages SET ${set} WHERE key = ? AND generation = ?`;
    this.db.run(query, ...values, row.key, row.generation);
  }

  setProblem(key: string, problem: Problem | undefined): void {
    const query = "UPDATE messages SET problem = ?, cause = ?, problem_at = ? WHERE key = ?";
    this.db.run(query, ...columnsOf(problem), problem ? Date.now() : null, key);
  }

  /** Puts off all of a thread's queued posts, and lets its edits go ahead. */
  postponePosts(thread: string, until: number): void {
    this.db.run(`UPDATE messages SET due_at = ?2, lively = 0 WHERE ${QUEUED_POSTS}`, thread, until);
  }

  messageDeleted({ key, generation }: OutboxRow): void {
    this.db.run(`${ON_DELETED} WHERE key = ? AND generation = ?`, key, generation);
  }

  threadDeleted(key: string): void {
    this.db.run("UPDATE threads SET discord_id = NULL, members = '[]' WHERE key = ?", key);
    this.db.run(`${ON_DELETED} WHERE thread = ?`, key);
    this.schedule.changed(key);
  }

  channelDeleted(): void {
    this.db.run("UPDATE threads SET discord_id = NULL, members = '[]'");
    this.db.run(ON_DELETED);
    for (const key of this.db.texts("SELECT key text FROM threads")) this.schedule.changed(key);
  }

  /** A thread takes its header's id. Ignored if the header was deleted during the call. */
  threadStarted(key: string, headerId: string): void {
    const query = `UPDATE threads SET discord_id = ?2
      WHERE key = ?1 AND (SELECT discord_id FROM messages WHERE key = ?1) = ?2`;
    this.db.run(query, key, headerId);
  }

  setMembers(thread: string, members: string[]): void {
    this.db.run("UPDATE threads SET members = ? WHERE key = ?", JSON.stringify(members), thread);
  }

  rename(thread: string, name: string): void {
    this.db.run("UPDATE threads SET name = ? WHERE key = ?", name, thread);
  }

  /** Makes no call for the whole thread until `retryAt`, so that its posts keep their order. */
  delay(thread: string, retryAt: number): void {
    const query = "UPDATE threads SET retry_at = ?1 WHERE key = ?2 AND retry_at != ?1";
    this.db.run(query, retryAt, thread);
    this.schedule.changed(thread);
  }

  private asKnown<T extends OutboxRow>(row: T | undefined): T | undefined {
    return row?.state.name === "posting" && this.untried.has(row.key)
      ? { ...row, state: UNSENT }
      : row;
  }
}

/** Letters and digits only, because Discord may trim or drop other characters. */
export function fingerprintText(content: string): string {
  return keyOf(content.replace(/[^\p{L}\p{N}]/gu, ""));
}
