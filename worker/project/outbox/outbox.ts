import * as z from "zod";
import { DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS } from "../../../protocol/limits.ts";
import { flag, json, type Database } from "../../database.ts";
import { Message } from "../../discord/message.ts";
import { timeOf } from "../../discord/snowflake.ts";
import { historyEnd, Sweeps } from "../history.ts";
import { Schedule } from "./schedule.ts";

const Thread = z.object({
  key: z.string(),
  name: z.string(),
  discord_id: z.string().nullable(),
});
export type Thread = z.infer<typeof Thread>;

const Entry = z.object({
  /** A thread's header has the key of its thread. */
  key: z.string(),
  thread: z.string(),
  keep: flag,
  version: z.int(),
  sent_version: z.int(),
  /** Counts how often it was lost, so that each new copy has a nonce of its own. */
  generation: z.int(),
  /** Discord would not take its text, so its fallback is sent. */
  refused: flag,
  discord_id: z.string().nullable(),
  /** Set while a post may have succeeded without our knowing. */
  attempted_at: z.number().nullable(),
  look_after: z.string().nullable(),
  /** Fingerprints of what those posts said. */
  attempts: z.string(),
  failures: z.int(),
  message: json(Message),
});
export type Entry = z.infer<typeof Entry>;

const Place = z.object({ thread: z.string(), message: z.string() });
export type Place = z.infer<typeof Place>;

interface Terms {
  keep: boolean;
  expiresAt: number | null;
  editAt: number;
}

const Key = z.object({ key: z.string() });
const Compared = z.object({ same: flag });

const NO_ATTEMPT = "attempted_at = NULL, look_after = NULL, attempts = ''";
/** Clears an entry's Discord message. One that nobody needs any more is not posted again. */
const LOSE = `discord_id = NULL, ${NO_ATTEMPT}, generation = generation + 1,
  due_at = CASE WHEN keep OR (discord_id IS NULL AND due_at IS NOT NULL) THEN 0 END`;

/**
 * What each message should say, and how far Discord has been told. An entry's `due_at` is 0 while
 * it has news, so that a thread's news goes out in order and ahead of routine checks.
 */
export class Outbox {
  /** When a new message last reached Discord, since this object woke. */
  postedAt = 0;
  private readonly schedule: Schedule;

  constructor(
    private readonly db: Database,
    private readonly now: () => number,
  ) {
    this.schedule = new Schedule(db, now);
  }

  /** A header changes often, so its edits wait a moment: they merge, and cards go first. */
  putThread(key: string, name: string, header: Message): void {
    this.db.run("INSERT OR IGNORE INTO threads (key, name) VALUES (?, ?)", key, name);
    this.write(key, key, header, { keep: false, expiresAt: null, editAt: this.now() + SECOND_MS });
  }

  /** A message in the channel itself: a header whose thread is never started. */
  putNotice(key: string, message: Message, keep = false): void {
    this.db.run("INSERT OR IGNORE INTO threads (key, name) VALUES (?, '')", key);
    this.put(key, key, message, keep);
  }

  /** While it is kept, it is checked now and then, and made again if it was deleted. */
  put(key: string, thread: string, message: Message, keep = false, editAt = 0): void {
    const expiresAt = keep ? null : historyEnd(this.now());
    this.write(key, thread, message, { keep, expiresAt, editAt });
  }

  /** For a message that changes often: its edits wait, as a header's do. False if there is none. */
  revise(key: string, message: Message): boolean {
    const thread = this.db.first(Key, "SELECT thread key FROM messages WHERE key = ?", key)?.key;
    if (thread !== undefined) this.put(key, thread, message, false, this.now() + SECOND_MS);
    return thread !== undefined;
  }

  has(key: string): boolean {
    return this.db.first(Key, "SELECT key FROM messages WHERE key = ?", key) !== undefined;
  }

  private write(key: string, thread: string, message: Message, terms: Terms): void {
    const { db } = this;
    const { expiresAt, editAt } = terms;
    const [text, keep] = [JSON.stringify(message), Number(terms.keep)];
    const compare = "SELECT message = ? AND keep = ? same FROM messages WHERE key = ?";
    const before = db.first(Compared, compare, text, keep, key);
    if (before?.same) return;
    // Earlier posts that were put off get another try first, so that this one cannot overtake them.
    db.run(
      "UPDATE messages SET due_at = 0 WHERE thread = ? AND due_at > 0 AND discord_id IS NULL",
      thread,
    );
    const insert = `INSERT INTO messages (key, message, keep, expires_at, thread, due_at, position)
      SELECT ?1, ?2, ?3, ?4, ?5, 0, max(?6, coalesce(max(position) + 1, 0))
      FROM messages WHERE thread = ?5 AND due_at = 0`;
    const update = `UPDATE messages SET message = ?2, keep = ?3, expires_at = ?4,
      version = version + 1, refused = 0,
      due_at = CASE WHEN discord_id IS NULL THEN 0 ELSE min(coalesce(due_at, ?5), ?5) END
      WHERE key = ?1`;
    if (before) db.run(update, key, text, keep, expiresAt, editAt);
    // The time gives an order with no index. The thread's own news keeps it when the clock does not.
    else db.run(insert, key, text, keep, expiresAt, thread, this.now() * 1000);
    if (expiresAt !== null) new Sweeps(db).plan(expiresAt);
    this.schedule.changed(thread);
  }

  /** Finds out now whether a posted message is still there, by reading it or writing it again. */
  verify(key: string, by: "reading" | "writing"): void {
    const stale = this.db.first(
      z.object({ thread: z.string() }),
      `UPDATE messages SET version = version + ?, due_at = 0
       WHERE key = ? AND discord_id IS NOT NULL AND version = sent_version RETURNING thread`,
      Number(by === "writing"),
      key,
    );
    if (stale) this.schedule.changed(stale.thread);
  }

  retryProblems(): void {
    const stuck = this.db.all(
      Key,
      `UPDATE messages SET due_at = 0 WHERE problem_at IS NOT NULL AND due_at IS NOT NULL
       RETURNING thread AS key`,
    );
    for (const thread of new Set(stuck.map(({ key }) => key))) this.delay(thread, 0);
  }

  /** Forgets old messages. They stay in Discord. */
  removeExpired(): void {
    const now = this.now();
    this.db.run(
      "DELETE FROM threads WHERE (SELECT expires_at FROM messages WHERE key = threads.key) <= ?",
      now,
    );
    this.db.run(
      "DELETE FROM messages WHERE expires_at <= ? OR thread NOT IN (SELECT key FROM threads)",
      now,
    );
    this.schedule.allChanged();
  }

  /** Its tables have been emptied. */
  cleared(): void {
    this.schedule.allChanged();
  }

  /** Its messages go with the sweep that follows. */
  removeThread(key: string): void {
    this.db.run("DELETE FROM threads WHERE key = ?", key);
    new Sweeps(this.db).plan(this.now());
    this.schedule.changed(key);
  }

  /** Our key for a thread in Discord. */
  threadAt(discordId: string): string | undefined {
    return this.db.first(Key, "SELECT key FROM threads WHERE discord_id = ?", discordId)?.key;
  }

  /** Discord's id for a thread, once it has been started. */
  threadId(key: string): string | undefined {
    const query = "SELECT discord_id AS key FROM threads WHERE key = ? AND discord_id IS NOT NULL";
    return this.db.first(Key, query, key)?.key;
  }

  /** The threads of the last few messages, latest first and with repeats. It reads them all. */
  latestThreads(messages: number): string[] {
    const query = "SELECT thread AS key FROM messages ORDER BY position DESC LIMIT ?";
    return this.db.all(Key, query, messages).map(({ key }) => key);
  }

  placeOf(key: string): Place | undefined {
    return this.db.first(
      Place,
      `SELECT iif(m.key = t.key, (SELECT channel_id FROM project), t.discord_id) thread, m.discord_id message
       FROM messages m JOIN threads t ON t.key = m.thread
       WHERE m.key = ? AND m.discord_id IS NOT NULL AND (t.discord_id IS NOT NULL OR m.key = t.key)`,
      key,
    );
  }

  problems(): string[] {
    return this.db.all(
      z.object({ problem: z.string() }).transform(({ problem }) => problem),
      "SELECT DISTINCT problem FROM messages WHERE problem_at > ? LIMIT 5",
      this.now() - DAY_MS,
    );
  }

  /** How many messages have news for Discord. */
  backlog(): number {
    const query = "SELECT count(*) total FROM messages INDEXED BY messages_due WHERE due_at = 0";
    return this.db.first(z.object({ total: z.int() }), query)?.total ?? 0;
  }

  /** When a thread other than the `busy` ones next has work. */
  nextDue(busy: string[] = []): number {
    return this.schedule.list().find(({ thread }) => !busy.includes(thread))?.at ?? Infinity;
  }

  /** Longest waiting first. */
  dueThreads(limit: number): Thread[] {
    const query = "SELECT * FROM threads WHERE key = ?";
    return this.schedule
      .list()
      .slice(0, limit)
      .flatMap(
        ({ thread, at }) => (at <= this.now() && this.db.first(Thread, query, thread)) || [],
      );
  }

  next(thread: string): Entry | undefined {
    const query =
      "SELECT * FROM messages WHERE thread = ? AND due_at <= ? ORDER BY due_at, position LIMIT 1";
    return this.db.first(Entry, query, thread, this.now());
  }

  get(key: string): Entry | undefined {
    return this.db.first(Entry, "SELECT * FROM messages WHERE key = ?", key);
  }

  /** Stored before the post goes out, since nothing may be left to store it afterwards. */
  attempt(entry: Entry, fingerprint: string): void {
    if (entry.attempts.includes(fingerprint)) return;
    const set = "attempted_at = coalesce(attempted_at, ?), attempts = attempts || ?";
    this.update(entry, set, this.now(), ` ${fingerprint}`);
  }

  lookAfter(entry: Entry, id: string): void {
    this.update(entry, "look_after = ?", id);
  }

  /** No post of it has succeeded. */
  neverPosted(entry: Entry): void {
    this.update(entry, NO_ATTEMPT);
  }

  owns(discordId: string): boolean {
    const query = "SELECT key FROM messages WHERE discord_id = ?";
    return this.db.first(Key, query, discordId) !== undefined;
  }

  /** Discord shows `version`. Anything put while the call was out stays due. */
  delivered(entry: Entry, discordId: string, version: number): void {
    if (entry.discord_id === null) this.postedAt = this.now();
    // A deletion is never announced to a webhook, so kept messages are checked, ever more rarely.
    const age = this.now() - timeOf(discordId);
    const soonest = MINUTE_MS * 4 ** entry.generation;
    const checkAt = this.now() + Math.min(Math.max(age, soonest), HOUR_MS);
    this.update(
      entry,
      `discord_id = ?, sent_version = ?, failures = 0, ${NO_ATTEMPT},
       due_at = CASE WHEN version != ? THEN 0 WHEN keep THEN ? END`,
      discordId,
      version,
      version,
      checkAt,
    );
  }

  setProblem(key: string, problem: string): void {
    const query = "UPDATE messages SET problem = ?, problem_at = ? WHERE key = ?";
    this.db.run(query, problem, this.now(), key);
  }

  clearProblem(key: string): void {
    this.db.run(
      `UPDATE messages SET problem = NULL, problem_at = NULL
       WHERE key = ? AND problem_at IS NOT NULL AND NOT refused`,
      key,
    );
  }

  /** Counts a failure, and says when to try again. */
  failed(entry: Entry): number {
    this.db.run("UPDATE messages SET failures = failures + 1 WHERE key = ?", entry.key);
    return this.now() + Math.min(500 * 2 ** entry.failures, 5 * MINUTE_MS);
  }

  /** Sends the fallback next, unless there is newer text to try. */
  refuse(entry: Entry): void {
    this.update(entry, "refused = (version = ?)", entry.version);
  }

  /** Lets the rest of the thread go ahead. Plain posts all need one permission, and wait together. */
  postpone(entry: Entry, until: number): void {
    this.update(entry, "due_at = ?", until);
    if (entry.discord_id !== null || entry.message.file || entry.refused) return;
    this.db.run(
      "UPDATE messages SET due_at = ? WHERE thread = ? AND due_at = 0 AND discord_id IS NULL",
      until,
      entry.thread,
    );
  }

  loseMessage(entry: Entry): void {
    this.update(entry, LOSE);
  }

  loseThread(key: string): void {
    this.db.run("UPDATE threads SET discord_id = NULL WHERE key = ?", key);
    this.db.run(`UPDATE messages SET ${LOSE} WHERE thread = ?`, key);
    this.schedule.changed(key);
  }

  loseEveryThread(): void {
    this.db.run("UPDATE threads SET discord_id = NULL");
    this.db.run(`UPDATE messages SET ${LOSE}`);
    for (const { key } of this.db.all(Key, "SELECT key FROM threads")) this.schedule.changed(key);
  }

  /** Ignored if the header was lost while the call was out. */
  threadStarted(header: Entry): void {
    this.db.run(
      `UPDATE threads SET discord_id = ?2
       WHERE key = ?1 AND (SELECT discord_id FROM messages WHERE key = ?1) = ?2`,
      header.key,
      header.discord_id,
    );
  }

  rename(thread: string, name: string): void {
    this.db.run("UPDATE threads SET name = ? WHERE key = ?", name, thread);
  }

  /** Holds the whole thread until `retryAt`, which keeps its order. */
  delay(thread: string, retryAt: number): void {
    const query = "UPDATE threads SET retry_at = ?1 WHERE key = ?2 AND retry_at != ?1";
    this.db.run(query, retryAt, thread);
    this.schedule.changed(thread);
  }

  /** A call's result applies only to the copy that it was made for. */
  private update(entry: Entry, set: string, ...values: (string | number | null)[]): void {
    const query = `UPDATE messages SET ${set} WHERE key = ? AND generation = ?`;
    this.db.run(query, ...values, entry.key, entry.generation);
  }
}
