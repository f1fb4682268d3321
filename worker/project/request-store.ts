import * as z from "zod";
import type { WaitRef } from "../../protocol/request.ts";
import { json, type Database } from "../database.ts";
import { isLive, Request } from "./state.ts";

const Row = z.object({ request: json(Request) }).transform((row) => row.request);
const Id = z.object({ id: z.string() });

export class RequestStore {
  constructor(private readonly db: Database) {}

  get(id: string): Request | undefined {
    return this.db.first(Row, "SELECT request FROM requests WHERE id = ?", id);
  }

  find(machine: string, ref: WaitRef): Request | undefined {
    return this.db.first(
      Row,
      `SELECT request FROM requests
       WHERE conversation = (SELECT id FROM conversations WHERE key = ?) AND wait = ?`,
      conversationKey(machine, ref),
      ref.wait,
    );
  }

  live(): Request[] {
    return this.db.all(Row, "SELECT request FROM requests WHERE live = 1 ORDER BY rowid");
  }

  liveCount(): number {
    const Count = z.object({ total: z.int() });
    return this.db.first(Count, "SELECT count(*) total FROM requests WHERE live = 1")?.total ?? 0;
  }

  due(now: number, limit: number): Request[] {
    return this.db.all(Row, "SELECT request FROM requests WHERE due_at <= ? LIMIT ?", now, limit);
  }

  nextDue(): number {
    return this.db.due("SELECT min(due_at) due FROM requests");
  }

  /** Our id for the conversation. `fresh` becomes it if there is none yet. */
  conversation(machine: string, ref: WaitRef, fresh: string): string {
    const key = conversationKey(machine, ref);
    this.db.run("INSERT OR IGNORE INTO conversations VALUES (?, ?)", key, fresh);
    return this.db.first(Id, "SELECT id FROM conversations WHERE key = ?", key)?.id ?? fresh;
  }

  save(request: Request, dueAt: number): void {
    this.db.run(
      `INSERT INTO requests VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (id)
       DO UPDATE SET live = excluded.live, due_at = excluded.due_at, request = excluded.request`,
      request.id,
      request.conversation,
      request.report.ref.wait,
      Number(isLive(request.state)),
      dueAt,
      JSON.stringify(request),
    );
  }

  /** Says whether the conversation went too, with this its last request. */
  remove({ id, conversation, machine, report }: Request): boolean {
    this.db.run("DELETE FROM requests WHERE id = ?", id);
    const other = "SELECT id FROM requests WHERE conversation = ? LIMIT 1";
    if (this.db.first(Id, other, conversation)) return false;
    this.db.run("DELETE FROM conversations WHERE key = ?", conversationKey(machine.id, report.ref));
    return true;
  }
}

function conversationKey(machine: string, { agent, conversation }: WaitRef): string {
  return `${machine}/${agent}/${conversation}`;
}
