import * as z from "zod";
import { CommandUse, Mode } from "../../../protocol/agent-controls.ts";
import { CommandResult } from "../../../protocol/conversation.ts";
import { document, DocumentStore } from "../../database.ts";
import { newId } from "../../ids.ts";
import { Actor, type Requester } from "../policy/access.ts";
import { CleanupSchedule } from "../project/history.ts";

/** What someone wants to tell an agent. */
export const Prompt = z.object({
  /** The interaction or message that it came in. One source makes one command, ever. */
  source: z.string(),
  by: z.string(),
  roles: z.array(z.string()).optional(),
  /** Its sender's own words. */
  text: z.string(),
  /** What it forwards or replies to, marked as quoted. */
  quoted: z.string().optional(),
  /** The typed messages that it is made of, oldest first. */
  messages: z.object({ channel: z.string(), ids: z.array(z.string()) }).optional(),
  /** Its sender's next message belongs with it, if typed by `until`, and is joined on with `glue`. */
  sequel: z.object({ until: z.number(), waitMs: z.number(), glue: z.string() }).optional(),
  files: z.array(z.object({ name: z.string(), url: z.string() })),
  /** It was typed in the thread, so its receipt need not quote it. */
  typed: z.boolean(),
  model: z.string().optional(),
  mode: Mode.optional(),
  /** By default `allowed`, if its sender may approve when it leaves. */
  commandUse: CommandUse.optional(),
  /** For a conversation's first prompt: whether that is to get a worktree. */
  worktree: z.boolean().optional(),
});
export type Prompt = z.infer<typeof Prompt>;

export function promptFrom({ source, user, roles }: Requester, text: string): Prompt {
  return { source, by: user, roles, text, files: [], typed: false };
}

export function senderOf({ by, roles = [] }: Prompt): Actor {
  return { user: by, roles };
}

const WAITING = ["queued", "offline", "confirm", "checking"] as const;

/** An open card that a prompt's text could answer, as it was on show when that was typed. */
const CardOffer = z.object({
  kind: z.enum(["question", "plan", "permission"]),
  request: z.string(),
  revision: z.int(),
  choice: z.string(),
  repliedTo: z.boolean(),
});
export type CardOffer = z.infer<typeof CardOffer>;

/** A newer `id` means that the messages have changed again, so that an earlier read is of no use. */
const Reread = z.object({ id: z.string(), at: z.number(), failures: z.int() });

export function newReread(): z.infer<typeof Reread> {
  return { id: newId(), at: Date.now(), failures: 0 };
}

/** These never leave: one seems meant for a person, one answered a card, and one is part of another. */
const DIVERTED = ["aside", "answered", "joined"] as const;
const ENDED = ["delivered", "unconfirmed", "failed", "cancelled", "lapsed"] as const;

export const QueuedCommand = z.object({
  id: z.string(),
  conversation: z.string(),
  order: z.discriminatedUnion("kind", [
    Prompt.extend({
      kind: z.literal("prompt"),
      acceptEdits: z.boolean(),
      /** Who pressed Send anyway. */
      acceptedBy: Actor.optional(),
      /** It gives a denial's reason, so it goes first and needs only the right to approve. */
      isReason: z.boolean().optional(),
      /** Someone pressed Continue here. */
      fork: z.boolean().optional(),
    }),
    z.object({ kind: z.literal("stop"), by: z.string(), turn: z.string() }),
  ]),
  state: z.enum([...WAITING, "sent", ...ENDED, ...DIVERTED]),
  /** A bridge runs each attempt once. The relay retries only after it reports that nothing was sent. */
  attempt: z.int(),
  /** The earliest time for the next attempt, after `busy` or while a sequel is awaited. */
  retryAt: z.number(),
  /** It was cancelled after it had left the relay, so it gets no further attempt. */
  doomed: z.boolean(),
  /** A Stop that came after it had left and before its turn began, and is meant for that turn. */
  stop: z.object({ source: z.string(), by: z.string(), at: z.number() }).optional(),
  /** The running turn that its receipt shows it waiting for. */
  behind: z.string().optional(),
  /** Send now was pressed. It goes first: into that turn, or else once that has been stopped. */
  sendNow: z
    .object({ by: z.string(), turn: z.string(), step: z.enum(["steer", "stop", "wait"]) })
    .optional(),
  /** The turn that its latest attempt may join, and whether it did. */
  steer: z.string().optional(),
  steered: z.boolean().optional(),
  offer: CardOffer.optional(),
  /** When Discord last showed its messages as they are here. Unset once it has had to wait. */
  readAt: z.number().optional(),
  reread: Reread.optional(),
  /** How often its text has changed. */
  edits: z.int().optional(),
  /** The agent's transcript has shown it. */
  echoed: z.boolean(),
  detail: z.string().optional(),
  canFork: CommandResult.shape.canFork,
  skipped: CommandResult.shape.skipped,
  /** Where the conversation that it started works. */
  checkout: CommandResult.shape.checkout,
  createdAt: z.number(),
  /** When its latest attempt left the relay. */
  sentAt: z.number().optional(),
  /** When the bridge or the transcript first said what came of that attempt. */
  settledAt: z.number().optional(),
  expiresAt: z.number(),
});
export type QueuedCommand = z.infer<typeof QueuedCommand>;

export const UNTRIED = {
  state: "queued",
  attempt: 0,
  retryAt: 0,
  doomed: false,
  echoed: false,
} as const;

/** It has not left the relay, and can still be cancelled. */
export function isCancellable({ state }: QueuedCommand): boolean {
  return WAITING.some((waiting) => waiting === state);
}

/** It failed because a terminal has its session, and has not lapsed since. */
export function canContinue({ state, canFork, expiresAt }: QueuedCommand): boolean {
  return state === "failed" && canFork === true && Date.now() < expiresAt;
}

/** The people whose rights a command depends on. A stop can do no harm, and needs none. */
export function requestersOf({ order }: QueuedCommand): Actor[] {
  if (order.kind !== "prompt") return [];
  return [senderOf(order), ...(order.acceptEdits && order.acceptedBy ? [order.acceptedBy] : [])];
}

/** It is held back for the message that may continue it. */
export function awaitsSequel({ attempt, retryAt }: QueuedCommand): boolean {
  return attempt === 0 && retryAt > 0;
}

export function isPending(command: QueuedCommand): boolean {
  return isCancellable(command) || command.state === "sent";
}

/** The prompt has been sent, and no turn has started with its text yet. */
export function awaitsEcho({ order, state, echoed }: QueuedCommand): boolean {
  return order.kind === "prompt" && !echoed && ["sent", "delivered", "unconfirmed"].includes(state);
}

export class CommandStore extends DocumentStore<QueuedCommand> {
  protected readonly table = "commands";
  protected readonly row = document(QueuedCommand);
  /** Live commands are few, so their deadlines need no index. */
  protected override readonly timed = "live = 1";

  /** Those that are pending or await their echo, oldest first. */
  liveIn(conversation: string): QueuedCommand[] {
    return this.select("WHERE live = 1 AND conversation = ? ORDER BY rowid", conversation);
  }

  /** Those of the project's last few commands, in any state, oldest first. */
  latestIn(conversation: string): QueuedCommand[] {
    const latest = "rowid > (SELECT max(rowid) FROM commands) - 30";
    return this.select(`WHERE ${latest} AND conversation = ? ORDER BY rowid`, conversation);
  }

  /** The prompt whose messages are to be read again soonest. */
  nextReread(): QueuedCommand | undefined {
    const at = "body ->> '$.reread.at'";
    return this.select(`WHERE live = 1 AND ${at} IS NOT NULL ORDER BY ${at} LIMIT 1`)[0];
  }

  live(): QueuedCommand[] {
    return this.select("WHERE live = 1");
  }

  /** The prompts that were sent anyway, and were out at `since` or later. It reads every row. */
  sentAnyway(since: number): QueuedCommand[] {
    const clauses = `WHERE body ->> '$.order.acceptEdits'
      AND body ->> 'state' IN ('sent', 'delivered', 'unconfirmed')
      AND (body ->> 'state' = 'sent' OR body ->> 'settledAt' >= ?)`;
    return this.select(clauses, since);
  }

  save(command: QueuedCommand, dueAt: number): void {
    const live = isPending(command) || awaitsEcho(command);
    this.write(command, dueAt, { conversation: command.conversation, live: Number(live) });
    if (!live) new CleanupSchedule(this.db).add(dueAt);
  }

  removeExpired(now: number): void {
    this.db.run("DELETE FROM commands WHERE live = 0 AND due_at <= ?", now);
  }
}
