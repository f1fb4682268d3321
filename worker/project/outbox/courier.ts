import * as z from "zod";
import { MINUTE_MS, SECOND_MS } from "../../../protocol/limits.ts";
import type { Database } from "../../database.ts";
import {
  createPayload,
  editPayload,
  fallbackOf,
  refMark,
  type Message,
} from "../../discord/message.ts";
import { ERROR, Identified, type Failure, type Rest, type Result } from "../../discord/rest.ts";
import { snowflakeAt } from "../../discord/snowflake.ts";
import type { Log } from "../../log.ts";
import type { Settings } from "../../settings.ts";
import type { ProjectStore } from "../project-store.ts";
import { openChannel } from "./channel.ts";
import { Limiter } from "./limiter.ts";
import type { Entry, Outbox, Thread } from "./outbox.ts";
import { isRefusal, problemOf, type Action } from "./problems.ts";

interface Parts {
  db: Database;
  outbox: Outbox;
  project: ProjectStore;
  settings: Settings;
  rest: Rest;
  log: Log;
  now: () => number;
}

/** One piece of work: `entry` is what it writes, and `place` the channel or thread it writes in. */
interface Step {
  action: Action;
  entry: Entry;
  place: string | null;
  run(): Promise<Result<unknown>>;
}

/** Discord promises "a few minutes". Past this, we look for a message before posting it again. */
const NONCE_WINDOW_MS = MINUTE_MS;
const CLOCK_SLACK_MS = MINUTE_MS;
const PAGE = 100;
const PLAIN_THREAD_NAME = "Conversation";

const Messages = z.array(
  Identified.extend({ content: z.string(), author: z.object({ bot: z.boolean().optional() }) }),
);

/** Takes a thread one step closer to what the outbox says, and stores what came of it. */
export class Courier {
  /** Calls made so far, for the drainer's budget. */
  calls = 0;
  private readonly rest: Rest;
  private opening: Promise<Result<unknown>> | undefined;

  constructor(private readonly parts: Parts) {
    const counted: Rest = (call) => {
      this.calls += 1;
      return parts.rest(call);
    };
    const limiter = new Limiter(parts.db, counted, parts.now);
    this.rest = (call) => limiter.call(call);
  }

  async step(thread: Thread): Promise<void> {
    const { outbox, db, log, project } = this.parts;
    const wanted = outbox.next(thread.key);
    if (!wanted) return outbox.delay(thread.key, 0, 0);
    const step = this.plan(thread, wanted);
    const result = await step.run();
    log("discord", {
      project: project.get().id,
      message: refOf(step.entry),
      action: step.action,
      outcome: result.kind,
      code: result.kind === "refused" ? result.code : undefined,
    });
    db.transaction(() => {
      if (result.kind !== "ok") return this.recover(thread, step, result);
      outbox.clearProblem(step.entry.key);
      // Only a delivery shows health: a look can keep working while every post fails.
      outbox.delay(thread.key, 0, step.action === "look" ? thread.failures : 0);
    });
  }

  /** The first thing that `wanted` still lacks: a channel, a header, a thread, or its own call. */
  private plan(thread: Thread, wanted: Entry): Step {
    const channel = this.parts.project.get().channel_id;
    if (channel === null) {
      return { action: "channel", entry: wanted, place: null, run: () => this.openChannel() };
    }
    if (wanted.key === thread.key) return this.write(wanted, channel);
    if (thread.discord_id !== null) return this.write(wanted, thread.discord_id);
    const header = this.parts.outbox.get(thread.key);
    if (!header) throw new Error(`Thread ${thread.key} has no header`);
    if (header.discord_id === null) return this.write(header, channel);
    const run = (): Promise<Result<unknown>> => this.startThread(thread, header, channel);
    return { action: "thread", entry: header, place: channel, run };
  }

  private write(entry: Entry, place: string): Step {
    const { discord_id: id, attempted_at: attemptedAt } = entry;
    if (id !== null) {
      const action = entry.version === entry.sent_version ? "check" : "edit";
      return { action, entry, place, run: () => this.revisit(entry, place, id, action) };
    }
    if (attemptedAt !== null && this.parts.now() - attemptedAt > NONCE_WINDOW_MS) {
      return { action: "look", entry, place, run: () => this.look(entry, place, attemptedAt) };
    }
    return { action: "post", entry, place, run: () => this.post(entry, place) };
  }

  /** Threads that all find the channel missing share one attempt to make it. */
  private openChannel(): Promise<Result<unknown>> {
    const { project, settings } = this.parts;
    return (this.opening ??= openChannel(this.rest, project, settings)
      .then((result) => {
        if (result.kind === "ok") project.setChannel(result.value.id);
        return result;
      })
      .finally(() => (this.opening = undefined)));
  }

  private async startThread(
    thread: Thread,
    header: Entry,
    channel: string,
  ): Promise<Result<unknown>> {
    const result = await this.rest({
      method: "POST",
      path: `/channels/${channel}/messages/${header.discord_id}/threads`,
      json: { name: thread.name, auto_archive_duration: 10080 },
      reply: Identified,
    });
    const exists = result.kind === "refused" && result.code === ERROR.threadExists;
    if (result.kind !== "ok" && !exists) return result;
    this.parts.outbox.threadStarted(header);
    return { kind: "ok", value: undefined };
  }

  private async post(entry: Entry, place: string): Promise<Result<unknown>> {
    const { outbox, now } = this.parts;
    const first = entry.attempted_at === null;
    if (first) outbox.setAttempt(entry, now());
    const result = await this.rest({
      method: "POST",
      path: `/channels/${place}/messages`,
      ...createPayload(shown(entry), refOf(entry)),
      reply: Identified,
    });
    // A repeated nonce gives back the earlier message, whatever that said, so an edit follows.
    if (result.kind === "ok") outbox.delivered(entry, result.value.id, first ? entry.version : 0);
    else if (first && result.kind !== "unknown") outbox.setAttempt(entry, null);
    return result;
  }

  private async look(entry: Entry, place: string, attemptedAt: number): Promise<Result<unknown>> {
    const { outbox } = this.parts;
    const after = entry.look_after ?? snowflakeAt(attemptedAt - CLOCK_SLACK_MS);
    const path = `/channels/${place}/messages?after=${after}&limit=${PAGE}`;
    const result = await this.rest({ method: "GET", path, reply: Messages });
    if (result.kind !== "ok") return result;
    const page = result.value;
    const mark = refMark(refOf(entry));
    const found = page.find(({ author, content }) => author.bot && content.endsWith(mark));
    if (found) outbox.delivered(entry, found.id, 0);
    else if (page.length === PAGE) outbox.setAttempt(entry, attemptedAt, page[0]?.id);
    else outbox.setAttempt(entry, null);
    return result;
  }

  private async revisit(
    entry: Entry,
    place: string,
    id: string,
    action: "edit" | "check",
  ): Promise<Result<unknown>> {
    const target = { path: `/channels/${place}/messages/${id}`, reply: Identified };
    const result = await this.rest(
      action === "check"
        ? { method: "GET", ...target }
        : { method: "PATCH", ...target, ...editPayload(shown(entry), refOf(entry)) },
    );
    if (result.kind === "ok") this.parts.outbox.delivered(entry, id, entry.version);
    if (result.kind !== "refused" || result.code !== ERROR.threadArchived) return result;
    // The entry stays due, so the edit follows.
    const json = { archived: false };
    return this.rest({ method: "PATCH", path: `/channels/${place}`, json, reply: Identified });
  }

  private recover(thread: Thread, { action, entry, place }: Step, failure: Failure): void {
    const { outbox, project, now } = this.parts;
    if (failure.kind === "limited") {
      if (failure.waitMs >= MINUTE_MS && failure.global) {
        outbox.setProblem(entry.key, problemOf(action, entry, failure));
      }
      return outbox.delay(thread.key, now() + failure.waitMs, thread.failures);
    }
    const failures = thread.failures + 1;
    const retryAt = now() + Math.min(250 * 2 ** failures, 300 * SECOND_MS);
    const code = failure.kind === "refused" ? failure.code : undefined;
    const writing = action === "post" || action === "edit";

    if (code === ERROR.unknownMessage) {
      outbox.loseMessage(entry);
    } else if (code === ERROR.unknownChannel || code === ERROR.threadLocked) {
      if (place === project.get().channel_id) {
        project.setChannel(null);
        outbox.loseEveryThread();
      } else if (place === thread.discord_id) {
        outbox.loseThread(thread.key);
      }
    } else {
      outbox.setProblem(entry.key, problemOf(action, entry, failure));
      if (writing && isRefusal(failure)) {
        outbox.refuse(entry);
        return outbox.delay(thread.key, 0, thread.failures);
      }
      if (writing && code === ERROR.missingPermissions && entry.key !== thread.key) {
        outbox.postpone(entry, retryAt);
        return outbox.delay(thread.key, 0, failures);
      }
      if (action === "thread" && isRefusal(failure)) outbox.rename(thread.key, PLAIN_THREAD_NAME);
    }
    outbox.delay(thread.key, retryAt, failures);
  }
}

function shown({ message, refused }: Entry): Message {
  return refused ? fallbackOf(message) : message;
}

/** The message's nonce, and the mark that it ends with. */
function refOf({ key, generation }: Entry): string {
  return generation === 0 ? key : `${key}-${generation}`;
}
