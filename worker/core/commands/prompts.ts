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
import type { CommandQueue, ReceiptVerb, SendNowResult } from "./queue.ts";
import { senderOf, type Prompt } from "./store.ts";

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

/** The key of the relay's answer to a typed message. */
export function answerKey(message: string): string {
  return keyOf("notice", message);
}

/** Takes people's prompts and stops into the queue. A repeat of one changes nothing. */
export class Prompts extends Feature {
  constructor(
    shared: Shared,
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
      if (this.commands.stopNextTurn(conversation, source, user)) return { kind: "recalled" };
      if (this.commands.waitsForAction(conversation))
        return { kind: "not_stopped", why: "action", cancelled };
      const level = this.throttle.level();
      const why = level === "turns" || level === "cards" ? level : "idle";
      return { kind: "not_stopped", why, cancelled };
    });
  }

  /** A button on a prompt's receipt. False if the prompt has moved on since. */
  click(command: string, verb: ReceiptVerb, { source, ...by }: Requester): boolean {
    return this.transact(
      () => !this.project.claimInteraction(source) || this.commands.click(command, verb, by),
    );
  }

  /** Send now, on a receipt. `shownTurn` is the key of the turn that it showed, if there was one. */
  sendNow(command: string, shownTurn: string, { source, ...by }: Requester): SendNowResult {
    return this.transact(() =>
      this.project.claimInteraction(source)
        ? this.commands.sendNow(command, shownTurn, by)
        : "taken",
    );
  }

  /** A prompt, only for the machine that is to receive it, and only while it is on its way. */
  sentTo(machine: string, command: string): Prompt | undefined {
    return this.transact(() => this.commands.sentTo(machine, command));
  }
}
