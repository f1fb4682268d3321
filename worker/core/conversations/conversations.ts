import { DAY_MS, LIMITS, MINUTE_MS } from "../../../protocol/limits.ts";
import type { AgentRef, ConversationInfo, ConversationRef } from "../../../protocol/request.ts";
import { keyOf, newId } from "../../ids.ts";
import { Feature, type Shared } from "../feature.ts";
import type { Machine, Socket } from "../machines/bridges.ts";
import type { Presence } from "../machines/directory.ts";
import type { Target, Targets } from "../machines/targets.ts";
import { blocks } from "../requests/state.ts";
import type { RequestStore } from "../requests/store.ts";
import { tellDialogHolder } from "../requests/suppressed-dialogs.ts";
import type { View } from "../views.ts";
import {
  runningTurn,
  type Conversation,
  type ConversationStore,
  type ChatMessage,
  type Turn,
} from "./store.ts";

/** A button names a conversation by our id. A command or message names it by its thread. */
export type ConversationAddress = { conversation: string } | { thread: string };

/** The conversation is not on record, or its folder can no longer be used. */
export type Unreachable = { kind: "ended" | "folder_gone" };

type Chosen = Pick<Conversation, "model" | "mode">;

/** A sleeping laptop closes no socket, so a machine is checked this often during a turn. */
const CHECK_MS = 2 * MINUTE_MS;

/** A longer exchange would crowd the channel, which shows every header. */
const OPENING_CHARS = 600;

export function turnKey({ id }: Conversation, turn: Turn): string {
  return turn.under ?? keyOf(id, "progress", turn.id);
}

/**
 * Each conversation's row, header and thread. A transaction works on one copy of each that it
 * touches, and `flush` stores them, so other features can change a conversation in any order.
 */
export class Conversations extends Feature {
  private readonly touched = new Map<string, Conversation>();
  /** The conversations whose running turn is published after their cards. */
  private readonly turnsToShow = new Set<string>();

  constructor(
    shared: Shared,
    private readonly store: ConversationStore,
    private readonly requests: RequestStore,
    private readonly targets: Targets,
  ) {
    super(shared);
  }

  /** Runs a transaction on the conversation that a person has named, if it can still be used. */
  change<T>(address: ConversationAddress, change: (it: Conversation) => T): T | Unreachable {
    return this.transact(() => {
      const found = this.at(address);
      if (!found) return { kind: "ended" };
      const conversation = this.track(found);
      const usable = this.targets.hasWorkspace(conversation.machine.id, conversation.ref.workspace);
      return usable ? change(conversation) : { kind: "folder_gone" };
    });
  }

  /** For reading only. */
  at(address: ConversationAddress): Conversation | undefined {
    const id =
      "thread" in address ? this.publisher.conversationAt(address.thread) : address.conversation;
    return id === undefined ? undefined : this.store.get(id);
  }

  /** Gives the running transaction's copy, which may be changed. */
  touch(id: string): Conversation | undefined {
    const conversation = this.touched.get(id) ?? this.store.get(id);
    return conversation && this.track(conversation);
  }

  /** For reading only. */
  find(machine: Machine, ref: ConversationRef): Conversation | undefined {
    return this.store.find(machine, ref);
  }

  /** The conversation that a frame is about. */
  findOrCreate(
    machine: Machine,
    bridge: string,
    about: ConversationInfo & { ref: ConversationRef },
  ): Conversation {
    const { workspace, agent, conversation: external } = about.ref;
    const known = this.store.find(machine, about.ref);
    const conversation = this.track(
      known ?? this.create(machine, { workspace, agent }, about.agentName),
    );
    const title = about.title.trim() || conversation.title;
    return this.markUsed(Object.assign(conversation, { external, bridge, title }));
  }

  /** Creates a conversation that is started from Discord. */
  begin({ machine, ref, agentName }: Target, title: string, worktree?: boolean): Conversation {
    const created = this.create(machine, ref, agentName);
    return this.markUsed(
      this.track({ ...created, title, worktree, fromDiscord: true, quiet: false }),
    );
  }

  /** Going away posts what is active now. Coming back gives the agents' dialogs to the desk. */
  setPresence(presence: Presence): void {
    this.transact(() => {
      this.project.setPresence(presence);
      const { away } = this.project.get();
      if (away) for (const { id } of this.store.running()) this.endQuiet(id);
      for (const request of this.requests.live()) {
        if (!away) tellDialogHolder(this.bridges, "release", request);
        else if (blocks(request.report)) this.endQuiet(request.conversation);
      }
    });
  }

  /** What is chosen goes with the next prompt. An undefined mode drops one that has not gone yet. */
  choose(address: ConversationAddress, source: string, chosen: Chosen): Unreachable | undefined {
    return this.change(address, (conversation): undefined => {
      if (this.project.claimInteraction(source)) Object.assign(conversation, chosen);
    });
  }

  usage(address: ConversationAddress): Conversation["usage"] {
    return this.at(address)?.usage;
  }

  isQuiet({ quiet }: Conversation): boolean {
    return quiet && !this.project.get().away;
  }

  markActedOn(id: string): void {
    const conversation = this.touch(id);
    // `actedAt` decides whether a turn's end pings, so it is written only once in each turn.
    const known =
      conversation && conversation.actedAt >= (runningTurn(conversation)?.startedAt ?? Infinity);
    if (conversation && !known) this.markUsed(conversation).actedAt = Date.now();
    this.endQuiet(id);
  }

  /**
   * Ends a conversation's quiet, and gives its thread the last exchange as context. If a card is to
   * open the thread, a short exchange goes in the header, so that the card is the first post.
   */
  endQuiet(id: string): void {
    const conversation = this.touch(id);
    if (!conversation?.quiet) return;
    const { prompt, reply } = conversation.last;
    Object.assign(conversation, { quiet: false, last: {} });
    const opening = { prompt: prompt?.text ?? "", reply: reply?.text ?? "" };
    const isForCard = !this.publisher.has(id) && this.requests.isBlocked(id);
    if (isForCard && opening.prompt.length + opening.reply.length <= OPENING_CHARS) {
      conversation.opening = opening;
      this.turnsToShow.add(id);
      return;
    }
    if (prompt) this.publishPrompt(conversation, prompt);
    this.publishTurn(conversation);
    if (reply) this.publishReply(conversation, reply);
  }

  publish(id: string, key: string, view: View): void {
    if (this.openThread(id)) this.publisher.publish(key, view, id);
  }

  /** Publishes the header, if this is the conversation's first view. False if it is not on record. */
  openThread(id: string): boolean {
    const conversation = this.touch(id);
    if (conversation && !this.publisher.has(id)) this.publishHeader(conversation);
    return conversation !== undefined;
  }

  publishPrompt({ id }: Conversation, { key, text }: ChatMessage): void {
    this.publish(id, keyOf(id, key), { kind: "desk_prompt", text });
  }

  publishReply({ id }: Conversation, { key, text }: ChatMessage): void {
    if (text.trim() !== "") this.publish(id, keyOf(id, key, "0"), { kind: "reply", text });
  }

  hasReply({ id }: Conversation, key: string): boolean {
    return this.publisher.has(keyOf(id, key, "0"));
  }

  /** `prompt` was typed at the desk, and shares the turn's view. */
  publishTurn(conversation: Conversation, prompt?: string): void {
    const turn = runningTurn(conversation);
    if (!turn) return;
    const view = { kind: "turn", conversation, turn, prompt } as const;
    this.publish(conversation.id, turnKey(conversation, turn), view);
  }

  route({ machine, ref, bridge }: Conversation): Socket | undefined {
    return this.bridges.route(machine, ref, [bridge]);
  }

  /** Stores the touched conversations. `finish` runs first for each, and may touch more. */
  flush(finish: (conversation: Conversation) => void): void {
    for (const conversation of this.touched.values()) {
      finish(conversation);
      if (this.turnsToShow.has(conversation.id)) this.publishTurn(conversation);
      const turn = runningTurn(conversation);
      const working = turn && !turn.offline && !this.requests.isBlocked(conversation.id);
      if (working) turn.checkAt ??= Date.now() + CHECK_MS;
      if (this.publisher.has(conversation.id)) this.publishHeader(conversation);
      this.store.save(conversation, expiryOf(conversation));
    }
  }

  /** Drops the copies, whether they were stored or rolled back. */
  reset(): void {
    this.touched.clear();
    this.turnsToShow.clear();
  }

  /** False if it is still in use. */
  removeIfExpired(conversation: Conversation): boolean {
    if (Date.now() < expiryOf(conversation)) return false;
    this.store.remove(conversation.id);
    this.publisher.removeThread(conversation.id);
    return true;
  }

  private publishHeader(conversation: Conversation): void {
    const blocked = this.requests.isBlocked(conversation.id);
    this.publisher.publish(conversation.id, { kind: "header", conversation, blocked });
  }

  /** Rounds up to the day, so that most events leave the row unchanged. */
  private markUsed(conversation: Conversation): Conversation {
    conversation.usedAt = Math.ceil(Date.now() / DAY_MS) * DAY_MS;
    return conversation;
  }

  /** Makes this the transaction's copy, unless it has one already. */
  private track(conversation: Conversation): Conversation {
    const copy = this.touched.get(conversation.id) ?? conversation;
    this.touched.set(copy.id, copy);
    return copy;
  }

  private create(machine: Machine, ref: AgentRef, agentName: string): Conversation {
    return {
      id: newId(),
      machine,
      ref,
      agentName,
      bridge: "",
      title: "",
      fromDiscord: false,
      quiet: !this.project.get().away,
      last: {},
      heard: [],
      artifacts: {},
      actedAt: 0,
      usedAt: 0,
    };
  }
}

/** A conversation outlasts a request that was opened on its last day of use. */
function expiryOf({ usedAt }: Conversation): number {
  return usedAt + LIMITS.requestMs + LIMITS.historyMs;
}
