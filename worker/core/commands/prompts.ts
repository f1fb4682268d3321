import { LIMITS } from "../../../protocol/limits.ts";
import { clip } from "../../../protocol/text.ts";
import { keyOf } from "../../ids.ts";
import type {
  ConversationAddress,
  Conversations,
  Unreachable,
} from "../conversations/conversations.ts";
import { runningTurn } from "../conversations/store.ts";
import { Feature, type Shared } from "../feature.ts";
import type { Targets } from "../machines/targets.ts";
import type { Actor, Requester } from "../policy/access.ts";
import type { Rights } from "../policy/rights.ts";
import type { Throttle } from "../quota/throttle.ts";
import type { Requests } from "../requests/requests.ts";
import type { CommandQueue } from "./queue.ts";
import {
  awaitsEcho,
  canContinue,
  isCancellable,
  senderOf,
  UNTRIED,
  type CommandStore,
  type Prompt,
  type QueuedCommand,
} from "./store.ts";

export type PromptResult =
  | Unreachable
  | { kind: "taken" | "queue_full" | "target_gone" | "turn_ended" | "recalled" }
  | { kind: "started"; channel: string | null }
  /** `turns` and `cards` are slowdown levels, at which the relay may not know what is running. */
  | {
      kind: "not_stopped";
      why: "offline" | "idle" | "action" | "turns" | "cards";
      cancelled: number;
    };

/**
 * `unqueue` cancels a prompt, `anyway` sends it although it may accept edits under review, `fork`
 * sends it again to a fork of its session, and `meant` queues one that seemed meant for a person.
 */
export type ReceiptVerb = "unqueue" | "anyway" | "fork" | "meant";
type SendNowResult = "taken" | "unknown" | "turn_ended";

/** The key of the relay's answer to a typed message. */
export function answerKey(message: string): string {
  return keyOf("notice", message);
}

/** What people do to the queue: prompts, stops and the buttons on receipts. A repeat changes nothing. */
export class Prompts extends Feature {
  constructor(
    shared: Shared,
    private readonly store: CommandStore,
    private readonly targets: Targets,
    private readonly conversations: Conversations,
    private readonly commands: CommandQueue,
    private readonly requests: Requests,
    private readonly rights: Rights,
    private readonly throttle: Throttle,
  ) {
    super(shared);
  }

  send(address: ConversationAddress, prompt: Prompt): PromptResult {
    return this.conversations.change(address, (conversation): PromptResult => {
      this.rights.noteRoles(senderOf(prompt));
      const taken =
        this.commands.isKnown(prompt.source) || this.commands.addPrompt(conversation, prompt);
      return { kind: taken ? "taken" : "queue_full" };
    });
  }

  /** Starts a conversation. `prompt` may be someone's old draft, so only `by` has fresh roles. */
  start(targetId: string, prompt: Prompt, by: Actor): PromptResult {
    return this.transact(() => {
      this.rights.noteRoles(by);
      const target = this.targets.all().find(({ id }) => id === targetId);
      if (!target) return { kind: "target_gone" };
      if (!this.commands.isKnown(prompt.source)) {
        const title = clip(prompt.text.trim(), 80);
        const conversation = this.conversations.begin(target, title, prompt.worktree);
        conversation.mode = prompt.mode;
        // Whoever picks the workspace for a draft decides where its command would run.
        const commandUse = this.rights.stillHas(by, "approve") ? undefined : "never";
        this.commands.addPrompt(conversation, { ...prompt, typed: false, commandUse });
      }
      const picker = answerKey(prompt.source);
      if (this.publisher.has(picker)) this.publisher.publish(picker, { kind: "draft_started" });
      return { kind: "started", channel: this.project.get().channel_id };
    });
  }

  /** A Stop button gives `shownTurn`, the key of its own turn, so that it cannot stop a later one. */
  stop(address: ConversationAddress, by: Requester, shownTurn?: string): PromptResult {
    const { source, user } = by;
    return this.conversations.change(address, (conversation): PromptResult => {
      if (this.commands.isKnown(source) || !this.project.claimInteraction(source))
        return { kind: "taken" };
      const turn = runningTurn(conversation);
      const stale = shownTurn !== undefined && shownTurn !== keyOf(turn?.id ?? "");
      if (stale) return { kind: "turn_ended" };
      const cancelled =
        this.commands.cancelAll(conversation, "By Stop.") +
        this.requests.cancelHeld(conversation.id, user);
      if (turn) {
        if (!this.conversations.route(conversation))
          return { kind: "not_stopped", why: "offline", cancelled };
        this.commands.addStop(conversation, source, user, turn.id);
        return { kind: "taken" };
      }
      if (this.stopNextTurn(conversation.id, source, user)) return { kind: "recalled" };
      if (this.commands.waitsForAction(conversation))
        return { kind: "not_stopped", why: "action", cancelled };
      const level = this.throttle.level();
      const why = level === "turns" || level === "cards" ? level : "idle";
      return { kind: "not_stopped", why, cancelled };
    });
  }

  /** A button on a prompt's receipt. False if the prompt has moved on since. */
  click(id: string, verb: ReceiptVerb, { source, ...by }: Requester): boolean {
    return this.transact(() => {
      if (!this.project.claimInteraction(source)) return true;
      const command = this.store.get(id);
      const changes = command && this.changesFor(command, verb, by);
      if (changes) this.commands.change(command, changes);
      return changes !== undefined;
    });
  }

  /** Puts a prompt first, and lets it cut into the turn whose key its receipt showed, but no other. */
  sendNow(id: string, shownTurn: string, { source, ...by }: Requester): SendNowResult {
    return this.transact(() => {
      if (!this.project.claimInteraction(source)) return "taken";
      const command = this.store.get(id);
      const conversation = command && this.conversations.touch(command.conversation);
      if (!command || !conversation || command.state !== "queued") return "unknown";
      const turn = runningTurn(conversation)?.id;
      if (shownTurn !== keyOf(turn ?? "")) {
        this.commands.change(command, { behind: turn });
        return "turn_ended";
      }
      if (turn !== undefined && command.sendNow?.turn === turn) return "taken";
      this.rights.noteRoles(by);
      const sendNow =
        turn === undefined ? undefined : ({ by: by.user, turn, step: "steer" } as const);
      this.commands.change(command, { sendNow, retryAt: 0 });
      return "taken";
    });
  }

  /** A prompt, only for the machine that is to receive it, and only while it is on its way. */
  sentTo(machine: string, id: string): Prompt | undefined {
    return this.transact(() => {
      const command = this.store.get(id);
      if (command?.state !== "sent" || command.order.kind !== "prompt") return undefined;
      const ours = this.conversations.touch(command.conversation)?.machine.id === machine;
      return ours ? command.order : undefined;
    });
  }

  /** Keeps a stop for the turn of a prompt that has just left. False if there is no such prompt. */
  private stopNextTurn(conversation: string, source: string, by: string): boolean {
    const at = Date.now();
    const command = this.store.liveIn(conversation).findLast(awaitsEcho);
    if (!command || (command.state !== "sent" && at - (command.sentAt ?? 0) > LIMITS.stopMs))
      return false;
    this.commands.change(command, { stop: { source, by, at } });
    return true;
  }

  /** What a button does to its prompt. Undefined if it no longer applies. */
  private changesFor(
    command: QueuedCommand,
    verb: ReceiptVerb,
    by: Actor,
  ): Partial<QueuedCommand> | undefined {
    const { conversation, order, state, attempt, expiresAt } = command;
    if (order.kind !== "prompt") return undefined;
    if (verb === "meant") {
      const open = state === "aside" && Date.now() < expiresAt;
      if (!open || this.commands.isFull(conversation)) return undefined;
      return { state: "queued", retryAt: 0, readAt: undefined };
    }
    if (verb === "fork") {
      if (!canContinue(command) || this.commands.isFull(conversation)) return undefined;
      this.rights.noteRoles(by);
      this.conversations.markActedOn(conversation);
      const again = { ...UNTRIED, attempt: attempt + 1, detail: undefined, readAt: undefined };
      return { ...again, order: { ...order, fork: true } };
    }
    if (!isCancellable(command) || (verb === "anyway" && state !== "confirm")) return undefined;
    this.rights.noteRoles(by);
    if (verb === "unqueue") return { state: "cancelled" };
    return { state: "queued", order: { ...order, acceptEdits: true, acceptedBy: by } };
  }
}
