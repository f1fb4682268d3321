import * as z from "zod";
import { MINUTE_MS, SECOND_MS } from "../../../protocol/limits.ts";
import { flag, type Database } from "../../database.ts";
import { code } from "../../discord/markdown.ts";
import { bitsOf, IN_CHANNEL } from "../../discord/permissions.ts";
import { ERROR, type Call, type Failure, type Rest } from "../../discord/rest.ts";
import type { Grant } from "../../policy/access.ts";

const Chore = z.object({
  channel: z.string(),
  /** The user or role that is to see the channel, or not. Empty when the channel is to go. */
  viewer: z.string(),
  is_role: flag,
  sees: flag,
  failures: z.int(),
});
type Chore = z.infer<typeof Chore>;

const LONGEST_WAIT_MS = 15 * MINUTE_MS;
/** About ten days of tries. */
const MAX_FAILURES = 1000;
const GONE: number[] = [ERROR.unknownChannel, ERROR.unknownOverwrite];

/** Changes to the channel itself. Each is safe to repeat, and is a row until Discord has taken it. */
export class Chores {
  constructor(
    private readonly db: Database,
    private readonly now: () => number,
  ) {}

  setViewer(channel: string, { id, kind, approve, prompt }: Grant): void {
    this.put(
      { channel, viewer: id, is_role: kind === "role", sees: approve || prompt },
      this.now(),
    );
  }

  dropViewers(): void {
    this.db.run("DELETE FROM chores WHERE viewer != ''");
  }

  deleteChannel(channel: string, at: number): void {
    this.put({ channel, viewer: "", is_role: false, sees: false }, at);
  }

  nextDue(): number {
    return this.db.due("SELECT min(due_at) due FROM chores");
  }

  problems(): string[] {
    return this.db.texts(
      "SELECT DISTINCT problem text FROM chores WHERE problem IS NOT NULL LIMIT 3",
    );
  }

  retryProblems(): void {
    this.db.run("UPDATE chores SET due_at = ? WHERE problem IS NOT NULL", this.now());
  }

  /** Makes one call. A chore that was changed while the call was out stays due. */
  async step(rest: Rest): Promise<void> {
    const query = "SELECT * FROM chores WHERE due_at <= ? ORDER BY due_at LIMIT 1";
    const chore = this.db.first(Chore, query, this.now());
    if (!chore) return;
    const result = await rest(callFor(chore));
    const same = "WHERE channel = ? AND viewer = ? AND sees = ?";
    const key = [chore.channel, chore.viewer, Number(chore.sees)];
    const gone = result.kind === "refused" && GONE.includes(result.code);
    if (result.kind === "ok" || gone || chore.failures >= MAX_FAILURES) {
      return this.db.run(`DELETE FROM chores ${same}`, ...key);
    }
    const backoffMs = Math.min(SECOND_MS * 2 ** chore.failures, LONGEST_WAIT_MS);
    this.db.run(
      `UPDATE chores SET failures = failures + 1, due_at = ?, problem = ? ${same}`,
      this.now() + (result.kind === "limited" ? result.waitMs : backoffMs),
      problemOf(chore, result),
      ...key,
    );
  }

  private put({ channel, viewer, is_role: role, sees }: Omit<Chore, "failures">, at: number): void {
    const query = "REPLACE INTO chores VALUES (?, ?, ?, ?, ?, 0, NULL)";
    this.db.run(query, channel, viewer, Number(role), Number(sees), at);
  }
}

/** One overwrite at a time, so that those which an admin has added stay. */
function callFor({ channel, viewer, is_role: isRole, sees }: Chore): Call<unknown> {
  const reply = z.unknown();
  if (viewer === "") return { method: "DELETE", path: `/channels/${channel}`, reply };
  const path = `/channels/${channel}/permissions/${viewer}`;
  if (!sees) return { method: "DELETE", path, reply };
  const json = { type: isRole ? 0 : 1, allow: bitsOf(IN_CHANNEL), deny: "0" };
  return { method: "PUT", path, json, reply };
}

function problemOf({ viewer, channel }: Chore, failure: Failure): string | null {
  if (failure.kind === "limited") return null;
  const [doing, permission] =
    viewer === ""
      ? [`delete <#${channel}>`, "Manage Channels"]
      : ["change who sees the channel", "Manage Roles"];
  return failure.kind === "refused" && failure.status === 403
    ? `Could not ${doing}: the bot needs **${permission}**. Grant that to its role, then run \`/status\` again.`
    : `Could not ${doing}: ${code(failure.message)}. Trying again.`;
}
