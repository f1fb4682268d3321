// The states of an outbox message, and its transitions. Each transition is pure: it takes the row
// as it is now, and gives the columns to change.
import * as z from "zod";
import { HOUR_MS, MINUTE_MS } from "../../../protocol/limits.ts";
import { flag, json } from "../../database.ts";
import { timeOf } from "../api/snowflake.ts";

/** `id` is Discord's id for the message. */
const MessageState = z.discriminatedUnion("name", [
  z.object({ name: z.literal("unsent") }),
  /** A post is under way or went unanswered, so Discord may have the message. */
  z.object({
    name: z.literal("posting"),
    nonce: z.string(),
    since: z.number(),
    /** One for each text that has been posted since then. */
    fingerprints: z.array(z.string()),
    /** The newest message that the search for it has read. */
    searchedTo: z.string().nullable(),
  }),
  /** `since` is when Discord began to show the latest text, by its own clock. */
  z.object({ name: z.literal("posted"), id: z.string(), since: z.number().optional() }),
  /** Discord may show an older text. An edit is due or under way. */
  z.object({ name: z.literal("editing"), id: z.string() }),
  /** Discord took the latest text, but an unanswered edit could overwrite it up to `until`. */
  z.object({ name: z.literal("repairing"), id: z.string(), until: z.number() }),
  /** Someone deleted it in Discord. It is posted again only if its text changes. */
  z.object({ name: z.literal("deleted") }),
]);
export type MessageState = z.infer<typeof MessageState>;
export type Posting = Extract<MessageState, { name: "posting" }>;

export const UNSENT: MessageState = { name: "unsent" };

/** A message's row, without its text. */
export const OutboxRow = z.object({
  key: z.string(),
  thread: z.string(),
  state: json(MessageState),
  /** When it next needs a call. 0 puts it in its thread's queue, ahead of any timed work. */
  due_at: z.number().nullable(),
  keep: flag,
  /** `OutboxSender.editNow` may edit it, and stores nothing of that. */
  direct_edits: flag,
  /** Grows with each new text, so that a call's result is not taken for that of a later text. */
  version: z.int(),
  /** Grows each time that it is deleted in Discord, so that its next copy has a new nonce. */
  generation: z.int(),
  /** Discord refused this text, so the fallback is sent in its place. */
  refused: flag,
  failures: z.int(),
  problem_at: z.number().nullable(),
});
export type OutboxRow = z.infer<typeof OutboxRow>;
type Changes = Partial<OutboxRow>;
export type Transition = (row: OutboxRow, now: number) => Changes;
type Shown = { id: string; since: number };

export function discordIdOf(state: MessageState): string | null {
  return "id" in state ? state.id : null;
}

/** The text must be written again. An edit may wait until `editAt`, and a post never waits. */
export function onChanged({ state, version, due_at }: OutboxRow, editAt: number): Changes {
  const next = { version: version + 1, due_at: 0 };
  if (!("id" in state)) return state.name === "deleted" ? { ...next, state: UNSENT } : next;
  const dueAt = Math.min(due_at ?? editAt, editAt);
  return { ...next, state: { name: "editing", id: state.id }, due_at: dueAt };
}

/** A post is about to go out. A retry keeps the nonce and the time of the first. */
export function onPost(
  { key, generation, state }: Pick<OutboxRow, "key" | "generation" | "state">,
  fingerprint: string,
  now: number,
): Posting {
  if (state.name === "posting")
    return { ...state, fingerprints: [...new Set([...state.fingerprints, fingerprint])] };
  const nonce = `${key}-${generation}`;
  return { name: "posting", nonce, since: now, fingerprints: [fingerprint], searchedTo: null };
}

/** Discord has the message, but perhaps with an older text. */
export function onFound(id: string): Changes {
  return { state: { name: "editing", id }, due_at: 0, failures: 0 };
}

/** Discord shows the text that was `sent`. With `repairAt`, that text is written once more then. */
export function onShown(sent: OutboxRow, { id, since }: Shown, repairAt?: number): Transition {
  return ({ version, generation, keep }, now) => {
    if (version !== sent.version) return onFound(id);
    if (repairAt !== undefined)
      return { state: { name: "repairing", id, until: repairAt }, due_at: repairAt, failures: 0 };
    // Discord tells no webhook of a deletion, so a kept message is checked, less often as it ages.
    const waitMs = Math.min(Math.max(now - timeOf(id), MINUTE_MS * 4 ** generation), HOUR_MS);
    const dueAt = keep ? now + waitMs : null;
    return { state: { name: "posted", id, since }, due_at: dueAt, failures: 0 };
  };
}
