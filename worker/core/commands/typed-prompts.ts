import { slashWordOf } from "../../../protocol/agent-controls.ts";
import { LIMITS } from "../../../protocol/limits.ts";
import { keyOf } from "../../ids.ts";
import type { ConversationAddress, Conversations } from "../conversations/conversations.ts";
import type { Conversation } from "../conversations/store.ts";
import { Feature, type Shared } from "../feature.ts";
import type { Requester } from "../policy/access.ts";
import type { Rights } from "../policy/rights.ts";
import type { Requests } from "../requests/requests.ts";
import { blocks, offeredChoices } from "../requests/state.ts";
import type { RequestStore } from "../requests/store.ts";
import { continues, isBlank, joined, wholeText, type PromptContent } from "./content.ts";
import type { PromptResult } from "./prompts.ts";
import type { CommandQueue } from "./queue.ts";
import {
  isCancellable,
  newReread,
  senderOf,
  type CardOffer,
  type CommandStore,
  type Prompt,
  type QueuedCommand,
} from "./store.ts";

/** The circumstances of a typed message. */
export interface Typing {
  at: number;
  /** It seems meant for another person. */
  aside: boolean;
  /** The message that it replies to. */
  replyTo: string | undefined;
  /** It has only just been read, so Discord still shows it as it is. */
  current: boolean;
  /** How much later than it was typed the next message may reach the relay. */
  lagMs: number;
}

/** What only a prompt that was typed or spoken in a thread can do: be continued, change, or answer a card. */
export class TypedPrompts extends Feature {
  constructor(
    shared: Shared,
    private readonly store: CommandStore,
    private readonly queue: CommandQueue,
    private readonly conversations: Conversations,
    private readonly requestStore: RequestStore,
    private readonly requests: Requests,
    private readonly rights: Rights,
  ) {
    super(shared);
  }

  take(address: ConversationAddress, prompt: Prompt, typing: Typing): PromptResult {
    return this.conversations.change(address, (conversation): PromptResult => {
      const { queue } = this;
      this.rights.noteRoles(senderOf(prompt));
      if (queue.isKnown(prompt.source)) return { kind: "taken" };
      const retryAt = prompt.sequel ? Date.now() + prompt.sequel.waitMs + typing.lagMs : 0;
      const start = { retryAt, ...(typing.aside && { state: "aside" as const }) };
      if (this.join(conversation, prompt, typing, start)) return { kind: "taken" };

      const readAt = typing.current ? Date.now() : undefined;
      const card = typing.aside ? undefined : this.cardAbove(conversation, prompt, typing);
      const offer = card && fits(prompt, card) ? card : undefined;
      if (!queue.addPrompt(conversation, prompt, { ...start, readAt, offer }))
        return { kind: "queue_full" };
      // A denial is only offered: what is typed under a permission is as often the next task.
      // Nor is "/compact" surely an answer, or "/tmp" surely a command.
      const plain = typing.current && (offer?.repliedTo || prompt.quoted === undefined);
      if (offer && offer.kind !== "permission" && plain && !slashWordOf(prompt.text)) {
        this.answerCard(keyOf(prompt.source), 0, { source: prompt.source, ...senderOf(prompt) });
      }
      return { kind: "taken" };
    });
  }

  /** Takes a prompt out of the queue, as the answer to its card. False if either has changed. */
  answerCard(id: string, edits: number, by: Requester): boolean {
    return this.transact(() => {
      const command = this.store.get(id);
      if (command?.order.kind !== "prompt" || !command.offer || !isCancellable(command))
        return false;
      if (edits !== (command.edits ?? 0) || command.reread) return false;
      const text = answerText(command.order, command.offer);
      const result = this.requests.click({ ...by, ...command.offer, verb: "choose", text });
      if (result.kind === "taken") this.queue.change(command, { state: "answered" });
      return result.kind === "taken";
    });
  }

  /** Discord says that these messages were edited or deleted. */
  noteChanged(messages: string[]): void {
    const affected = this.store.live().filter((command) => {
      const ids = command.order.kind === "prompt" ? command.order.messages?.ids : undefined;
      return isCancellable(command) && ids?.some((id) => messages.includes(id));
    });
    if (affected.length === 0) return;
    this.transact(() => {
      for (const command of affected) this.queue.change(command, { reread: newReread() });
    });
  }

  /** Takes what is left of a prompt's messages, unless they have changed again since it was asked. */
  applyReread(asked: QueuedCommand, parts: PromptContent[]): void {
    this.onReread(asked, (command, order) => {
      const [first, ...rest] = parts;
      const content = first && rest.reduce(joined, first);
      if (!content || isBlank(content)) {
        const detail = content ? "Its message is now empty." : "Its message was deleted.";
        return { state: "cancelled", detail, reread: undefined };
      }
      // Whoever wrote a quoted message may have edited it, into words that the sender never saw.
      const { quoted } = parts.length === order.messages?.ids.length ? order : content;
      const edited = { ...order, ...content, quoted };
      const edits = (command.edits ?? 0) + Number(edited.text !== order.text);
      const offer = command.offer && fits(edited, command.offer) ? command.offer : undefined;
      return { order: edited, edits, offer, reread: undefined, readAt: Date.now() };
    });
  }

  postponeReread(asked: QueuedCommand, waitMs: number): void {
    this.onReread(asked, ({ reread }) => ({
      reread: reread && { ...reread, at: Date.now() + waitMs, failures: reread.failures + 1 },
    }));
  }

  private onReread(
    asked: QueuedCommand,
    changes: (
      command: QueuedCommand,
      order: Extract<QueuedCommand["order"], { kind: "prompt" }>,
    ) => Partial<QueuedCommand>,
  ): void {
    this.transact(() => {
      const command = this.store.get(asked.id);
      if (command?.order.kind !== "prompt" || command.reread?.id !== asked.reread?.id) return;
      if (isCancellable(command)) this.queue.change(command, changes(command, command.order));
    });
  }

  /** Adds the message to the prompt that it continues. False if there is none. */
  private join(
    conversation: Conversation,
    prompt: Prompt,
    typing: Typing,
    start: Partial<QueuedCommand>,
  ): boolean {
    const before = this.store
      .latestIn(conversation.id)
      .findLast(({ order, state }) => order.by === prompt.by && state !== "joined");
    if (before?.order.kind !== "prompt" || !continues(before.order, prompt, typing.at))
      return false;
    if (!isCancellable(before) && before.state !== "aside") return false;
    const order = joined(before.order, prompt);
    this.queue.change(before, { ...start, order, readAt: undefined, reread: undefined });
    this.queue.addPrompt(conversation, prompt, { state: "joined" });
    return true;
  }

  /** The open card that its author was looking at, if they may answer it and it takes text. */
  private cardAbove(
    conversation: Conversation,
    prompt: Prompt,
    { at, replyTo }: Typing,
  ): CardOffer | undefined {
    if (!this.rights.stillHas(senderOf(prompt), "approve")) return undefined;
    const seen = this.requestStore.liveIn(conversation.id).flatMap((request) => {
      const open = request.state.name === "open" && blocks(request.report) && !request.inChannel;
      const shown = open ? this.publisher.shownAs(request.id) : undefined;
      return shown && shown.since <= at ? [{ request, repliedTo: shown.message === replyTo }] : [];
    });
    const card = seen.length === 1 ? seen[0] : seen.find(({ repliedTo }) => repliedTo);
    if (!card) return undefined;
    const { id: request, revision, report } = card.request;
    const { kind } = report.ask;
    if (kind !== "question" && kind !== "plan" && kind !== "permission") return undefined;
    const choice = offeredChoices(report.ask).find(({ meaning, takesReason }) =>
      kind === "question" ? meaning === "option" : meaning === "deny" && takesReason,
    );
    return choice && { kind, request, revision, choice: choice.id, repliedTo: card.repliedTo };
  }
}

/** A reply to the card itself need not quote it. */
function answerText(prompt: Prompt, { repliedTo }: CardOffer): string {
  return repliedTo ? prompt.text : wholeText(prompt);
}

/** An answer is short text. Anything more stays a prompt, so that none of it is lost. */
function fits(prompt: Prompt, offer: CardOffer): boolean {
  const short = answerText(prompt, offer).length <= LIMITS.reasonChars;
  return short && prompt.text !== "" && prompt.files.length === 0;
}
