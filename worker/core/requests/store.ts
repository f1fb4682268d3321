import { document, DocumentStore } from "../../database.ts";
import { CleanupSchedule } from "../project/history.ts";
import { dueAt } from "./lifecycle.ts";
import { blocks, isLive, StoredRequest } from "./state.ts";

const LIVE_IN = "INDEXED BY requests_live WHERE live = 1 AND conversation = ?";

export class RequestStore extends DocumentStore<StoredRequest> {
  protected readonly table = "requests";
  protected readonly row = document(StoredRequest);
  /** Live requests are few, so their deadlines need no index. */
  protected override readonly timed = "live = 1";

  find(conversation: string, wait: string): StoredRequest | undefined {
    return this.select("WHERE conversation = ? AND wait = ?", conversation, wait)[0];
  }

  /** Oldest first. The unary plus keeps SQLite on the index of live rows. */
  live(): StoredRequest[] {
    return this.select("WHERE live = 1 ORDER BY +rowid");
  }

  liveIn(conversation: string): StoredRequest[] {
    return this.select(`${LIVE_IN} ORDER BY rowid`, conversation);
  }

  hiddenIn(conversation: string): StoredRequest[] {
    return this.select(`${LIVE_IN} AND body ->> 'hidden' ORDER BY rowid`, conversation);
  }

  liveCount(blocking: boolean): number {
    const query = "SELECT count(*) total FROM requests WHERE live = 1 AND blocks = ?";
    return this.db.total(query, Number(blocking));
  }

  isBlocked(conversation: string): boolean {
    return this.db.finds(`SELECT 1 FROM requests ${LIVE_IN} AND blocks = 1 LIMIT 1`, conversation);
  }

  save(request: StoredRequest): void {
    const due = dueAt(request, Date.now());
    this.write(request, due, {
      conversation: request.conversation,
      wait: request.report.ref.wait,
      blocks: Number(blocks(request.report)),
      live: Number(isLive(request.state)),
    });
    if (!isLive(request.state)) new CleanupSchedule(this.db).add(due);
  }

  removeExpired(now: number): void {
    this.db.run("DELETE FROM requests WHERE live = 0 AND due_at <= ?", now);
  }
}
