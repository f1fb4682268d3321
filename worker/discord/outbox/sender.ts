import * as z from "zod";
import { MINUTE_MS } from "../../../protocol/limits.ts";
import type { ProjectStore } from "../../core/project/store.ts";
import type { Database } from "../../database.ts";
import { log } from "../../log.ts";
import type { Settings } from "../../settings.ts";
import { RateLimits, withLimits } from "../api/rate-limits.ts";
import { createPayload, editPayload, fallbackOf, contentOf, type Message } from "../api/message.ts";
import { ERROR, Identified, type RestFailure, type Rest, type RestResult } from "../api/rest.ts";
import { snowflakeAt, timeOf } from "../api/snowflake.ts";
import { openChannel } from "./channel.ts";
import type { ChannelTasks } from "./channel-tasks.ts";
import type { Outbox, Place } from "./outbox.ts";
import { isContentRefused, problemOf, type Action } from "./problems.ts";
import { discordIdOf, onFound, onShown, UNSENT } from "./state.ts";
import type { OutboxRow, Posting, Transition } from "./state.ts";
import {
  fingerprintText,
  type OutboxMessage,
  type OutboxStore,
  type OutboxThread,
} from "./store.ts";
import type { Uploads } from "./uploads.ts";

/** Discord's answer to a step, and what that means for the step's message. */
type StepResult = RestResult<unknown> & { transition?: Transition };

interface Step {
  action: Action;
  entry: OutboxMessage;
  /** Discord's id for the channel or thread that the step works in. */
  channel: string | null;
  run(): Promise<StepResult>;
}

/** Discord remembers a nonce for "a few minutes". Past this, we search before posting again. */
const NONCE_WINDOW_MS = MINUTE_MS;
const CLOCK_SLACK_MS = MINUTE_MS;
const PAGE = 100;
const PLAIN_THREAD_NAME = "Conversation";

const Author = z.object({ bot: z.boolean().optional() });
const Messages = z.array(Identified.extend({ type: z.int(), content: z.string(), author: Author }));
/** The type of what we post. The bot is also the author of Discord's "added to the thread" lines. */
const PLAIN_MESSAGE = 0;

/** A message, with when it last changed. */
const Dated = Identified.extend({ edited_timestamp: z.string().nullish() }).transform(
  ({ id, edited_timestamp: edited }) => ({ id, since: edited ? Date.parse(edited) : timeOf(id) }),
);
type Dated = z.infer<typeof Dated>;

const Lockable = z.object({ thread_metadata: z.object({ locked: z.boolean() }).optional() });

/** Makes the next call that a thread needs, and stores what came of it. */
export class OutboxSender {
  /** Calls made so far, for the drainer's budget. */
  calls = 0;
  readonly rest: Rest;
  private readonly store: OutboxStore;
  private opening: Promise<StepResult> | undefined;

  constructor(
    private readonly db: Database,
    private readonly outbox: Outbox,
    private readonly channelTasks: ChannelTasks,
    private readonly project: ProjectStore,
    private readonly settings: Settings,
    rest: Rest,
    private readonly uploads: Uploads,
    /** A kept message has reached Discord: `whole`, or only its fallback. */
    private readonly onPosted: (key: string, whole: boolean) => void,
    /** The project has a new channel. */
    private readonly onOpened: (channel: string) => void,
  ) {
    const counted: Rest = (call) => {
      this.calls += 1;
      return rest(call);
    };
    this.store = outbox.store;
    const limits = new RateLimits(db);
    this.rest = withLimits(limits, settings.DISCORD_BOT_TOKEN, counted);
  }

  async step(thread: OutboxThread): Promise<void> {
    const { id, guild_id: guild, channel_id: channel } = this.project.get();
    if (channel !== null && guild !== this.settings.DISCORD_GUILD_ID) {
      return this.db.transaction(() => this.forgetChannel());
    }
    const wanted = this.store.next(thread.key);
    if (!wanted) return this.store.delay(thread.key, 0);
    const step = this.plan(thread, wanted, channel);
    const { action, entry } = step;
    const running = step.run();
    if (entry.keep && action !== "check") this.outbox.cardWrites.set(step.channel, running);
    const result = await running;
    this.outbox.cardWrites.delete(step.channel);
    const { key, state } = this.db.transaction(() => {
      const row = this.store.apply(entry, result.transition);
      const ok = result.kind === "ok";
      this.store.delay(thread.key, ok ? 0 : this.recover(thread, step, row, result));
      if (ok && row.problem_at !== null && !row.refused) this.store.setProblem(row.key, undefined);
      if (ok) this.addMembers(thread, entry.message);
      return row;
    });
    const discord = discordIdOf(state) ?? undefined;
    const code = result.kind === "refused" ? result.code : undefined;
    log("discord", { project: id, message: key, discord, action, outcome: result.kind, code });
    const isNewlyPosted = "id" in state && !("id" in entry.state);
    if (isNewlyPosted) this.outbox.postedAt = Date.now();
    if (isNewlyPosted && entry.keep && action === "post") this.onPosted(key, !entry.refused);
  }

  /**
   * Edits a posted message at once and stores nothing, unless its thread has other work due. A later
   * edit by the outbox cannot overtake it, because both take turns in one rate-limit bucket.
   */
  async editNow(thread: string, key: string, message: Message): Promise<boolean> {
    const place = this.outbox.placeOf(key);
    if (!place || this.store.next(thread)) return false;
    return (await this.patch(key, place, message)).kind === "ok";
  }

  /**
   * A thread is in the sidebar only for its members. Discord announces each addition and notifies
   * that person, unless a mention has made them a member already. So the owners are added only once
   * the thread's queue, which may mention them, is empty.
   */
  private addMembers({ key, discord_id: id, members }: OutboxThread, sent: Message): void {
    if (id === null) return;
    const isNew = (user: string): boolean => !members.includes(user);
    const added = new Set([...sent.ping, ...(sent.members ?? [])].filter(isNew));
    const owners = this.settings.OWNER_IDS.filter(isNew);
    if (owners.length > 0 && !this.store.next(key)) for (const owner of owners) added.add(owner);
    for (const user of added) this.channelTasks.addMember(id, user);
    if (added.size > 0) this.store.setMembers(key, [...members, ...added]);
  }

  /** The first thing that `wanted` still lacks: a channel, a header, a thread, or its own call. */
  private plan(thread: OutboxThread, wanted: OutboxMessage, channel: string | null): Step {
    if (channel === null)
      return { action: "channel", entry: wanted, channel, run: () => this.openChannel() };
    if (wanted.key === thread.key) return this.stepFor(wanted, channel);
    if (thread.discord_id !== null) return this.stepFor(wanted, thread.discord_id);
    const entry = this.store.message(thread.key);
    if (!entry) throw new Error(`Thread ${thread.key} has no header`);
    const id = discordIdOf(entry.state);
    if (id === null) return this.stepFor(entry, channel);
    return { action: "thread", entry, channel, run: () => this.startThread(thread, channel, id) };
  }

  private stepFor(entry: OutboxMessage, channel: string): Step {
    const { state } = entry;
    const step = (action: Action, run: Step["run"]): Step => ({ action, entry, channel, run });
    if (state.name === "posted") return step("check", () => this.check(entry, channel, state.id));
    if ("id" in state) return step("edit", () => this.edit(entry, channel, state.id));
    if (state.name === "posting" && Date.now() - state.since > NONCE_WINDOW_MS)
      return step("search", () => this.search(state, channel));
    return step("post", () => this.post(entry, channel));
  }

  /** Threads that all find the channel missing share one attempt to make it. */
  private openChannel(): Promise<StepResult> {
    return (this.opening ??= openChannel(this.rest, this.project, this.settings)
      .then((result) => {
        if (result.kind !== "ok") return result;
        this.project.setChannel(this.settings.DISCORD_GUILD_ID, result.value.id);
        this.onOpened(result.value.id);
        return result;
      })
      .finally(() => (this.opening = undefined)));
  }

  private async startThread(
    thread: OutboxThread,
    channel: string,
    id: string,
  ): Promise<StepResult> {
    const path = `/channels/${channel}/messages/${id}/threads`;
    const json = { name: thread.name, auto_archive_duration: 10080 };
    const result = await this.rest({ method: "POST", path, json, reply: Identified });
    const exists = result.kind === "refused" && result.code === ERROR.threadExists;
    if (result.kind !== "ok" && !exists) return result;
    this.store.threadStarted(thread.key, id);
    return { kind: "ok", value: undefined };
  }

  private async post(entry: OutboxMessage, channel: string): Promise<StepResult> {
    const isRetry = entry.state.name === "posting";
    const { message, bytes } = await this.uploads.load(entry.thread, toSend(entry));
    const { nonce } = this.store.claim(entry, fingerprintText(contentOf(message)));
    const [path, payload] = [`/channels/${channel}/messages`, createPayload(message, nonce, bytes)];
    const result = await this.rest({ method: "POST", path, ...payload, reply: Dated });
    if (result.kind === "ok") {
      const { id } = result.value;
      // A repeated nonce gives back the earlier message, whatever that said, so an edit follows.
      return { ...result, transition: isRetry ? () => onFound(id) : onShown(entry, result.value) };
    }
    if (isRetry || result.kind === "unknown") return result;
    return { ...result, transition: () => ({ state: UNSENT }) };
  }

  /** Reads one page in search of an unanswered post. Listings omit the nonce, so its text is used. */
  private async search(state: Posting, channel: string): Promise<StepResult> {
    const after = state.searchedTo ?? snowflakeAt(state.since - CLOCK_SLACK_MS);
    const path = `/channels/${channel}/messages?after=${after}&limit=${PAGE}`;
    const result = await this.rest({ method: "GET", path, reply: Messages });
    if (result.kind !== "ok") return result;
    const page = result.value;
    const found = page.find(
      ({ id, type, author, content }) =>
        type === PLAIN_MESSAGE &&
        author.bot &&
        state.fingerprints.includes(fingerprintText(content)) &&
        !this.store.owns(id),
    );
    const next = page[0] && page.length === PAGE ? { ...state, searchedTo: page[0].id } : UNSENT;
    return { ...result, transition: () => (found ? onFound(found.id) : { state: next }) };
  }

  private async edit(entry: OutboxMessage, channel: string, id: string): Promise<StepResult> {
    // A repair can land late like any other edit, so the row must say that one is under way.
    if (entry.state.name === "repairing")
      this.store.save(entry, { state: { name: "editing", id } });
    const { message, bytes } = await this.uploads.load(entry.thread, toSend(entry));
    const result = await this.patch(entry.key, { thread: channel, message: id }, message, bytes);
    if (result.kind === "ok") {
      const repairAt = this.outbox.lateEdits.repairAt(entry);
      return { ...result, transition: onShown(entry, result.value, repairAt) };
    }
    if (result.kind !== "refused" || result.code !== ERROR.threadArchived) return result;
    // Reopens the thread. The message stays due, so the next step edits it.
    const [path, json] = [`/channels/${channel}`, { archived: false }];
    return this.rest({ method: "PATCH", path, json, reply: Identified, waitsAtGate: true });
  }

  private async patch(
    key: string,
    place: Place,
    message: Message,
    bytes?: Uint8Array,
  ): Promise<RestResult<Dated>> {
    const path = `/channels/${place.thread}/messages/${place.message}`;
    const payload = editPayload(message, bytes);
    const result = await this.rest({ method: "PATCH", path, ...payload, reply: Dated });
    if (result.kind === "unknown") this.outbox.lateEdits.unanswered(key);
    return result;
  }

  private async check(entry: OutboxMessage, channel: string, id: string): Promise<StepResult> {
    const thread = await this.rest({
      method: "GET",
      path: `/channels/${channel}`,
      reply: Lockable,
    });
    if (thread.kind !== "ok") return thread;
    // Buttons do not work in a locked thread, though its messages can still be read.
    if (thread.value.thread_metadata?.locked) {
      return { kind: "refused", status: 403, code: ERROR.threadLocked, message: "Locked" };
    }
    const path = `/channels/${channel}/messages/${id}`;
    const result = await this.rest({ method: "GET", path, reply: Dated, waitsAtGate: true });
    return result.kind === "ok" ? { ...result, transition: onShown(entry, result.value) } : result;
  }

  /** Stores a failed step, whose message is now `row`. Gives when its thread may go on, or 0. */
  private recover(thread: OutboxThread, step: Step, row: OutboxRow, failure: RestFailure): number {
    const { action, entry } = step;
    const limited = failure.kind === "limited";
    const waitMs = limited ? failure.waitMs : Math.min(500 * 2 ** row.failures, 5 * MINUTE_MS);
    const retryAt = Date.now() + waitMs;
    if (!limited) this.store.save(row, { failures: row.failures + 1 });
    if (failure.kind === "refused" && this.forgetIfGone(thread, step, failure.code)) return retryAt;
    if (!limited || waitMs >= MINUTE_MS) {
      const problem = problemOf(action, entry, failure, this.settings.DISCORD_BOT_TOKEN);
      this.store.setProblem(entry.key, problem);
    }

    const badText = isContentRefused(failure);
    const forbidden = failure.kind === "refused" && failure.code === ERROR.missingPermissions;
    const inThread = action === "post" && entry.key !== thread.key;
    // Each try at an upload may cost a download, so one that is forbidden is given up.
    const givesUp = badText || (forbidden && entry.message.upload !== undefined);
    if (givesUp && !entry.refused && (action === "post" || action === "edit")) {
      // The fallback goes next, unless there is a newer text to try.
      this.store.save(row, { refused: row.version === entry.version });
    } else if (action === "edit" || action === "check" || (inThread && (badText || forbidden))) {
      this.store.save(row, { due_at: retryAt });
      // Posts without a file all need the same permission, so they wait together and stay in order.
      if (inThread && !entry.message.file && !entry.refused)
        this.store.postponePosts(thread.key, retryAt);
    } else {
      if (badText && action === "thread") this.store.rename(thread.key, PLAIN_THREAD_NAME);
      // Only new messages have an order to keep, so only they hold up their thread.
      return retryAt;
    }
    return 0;
  }

  /** False unless the code says that a message, thread or channel is gone. It is then made again. */
  private forgetIfGone(thread: OutboxThread, { entry, channel }: Step, code: number): boolean {
    if (code === ERROR.unknownMessage || code === ERROR.notOurMessage)
      this.store.messageDeleted(entry);
    else if (code !== ERROR.unknownChannel && code !== ERROR.threadLocked) return false;
    else if (channel === this.project.get().channel_id) this.forgetChannel();
    else if (channel === thread.discord_id) this.store.threadDeleted(thread.key);
    return true;
  }

  private forgetChannel(): void {
    this.project.setChannel(this.settings.DISCORD_GUILD_ID, null);
    this.store.channelDeleted();
  }
}

function toSend({ message, refused }: OutboxMessage): Message {
  return refused ? fallbackOf(message) : message;
}
