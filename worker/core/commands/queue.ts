import type { CommandUse } from "../../../protocol/agent-controls.ts";
import type { CommandFrame, ResultFrame } from "../../../protocol/frames.ts";
import { LIMITS, MINUTE_MS, SECOND_MS } from "../../../protocol/limits.ts";
import { ATTACHMENTS_PATH } from "../../../protocol/routes.ts";
import { keyOf } from "../../ids.ts";
import type { ActionStore } from "../changes/store.ts";
import { Feature, type Shared } from "../feature.ts";
import type { Actor } from "../policy/access.ts";
import type { Machine } from "../machines/bridges.ts";
import type { Conversations } from "../conversations/conversations.ts";
import { refOf, runningTurn, type Conversation } from "../conversations/store.ts";
import type { Rights } from "../policy/rights.ts";
import { historyEnd } from "../project/history.ts";
import type { StoredRequest } from "../requests/state.ts";
import type { RequestStore } from "../requests/store.ts";
import { isEcho, wholeText } from "./content.ts";
import {
  awaitsEcho,
  awaitsSequel,
  newReread,
  promptFrom,
  requestersOf,
  isPending,
  isCancellable,
  senderOf,
  UNTRIED,
  type QueuedCommand,
  type CommandStore,
  type Prompt,
} from "./store.ts";

const BUSY_RETRY_MS = 15 * SECOND_MS;
/** A message that was read this recently is not read again for the sake of a role look-up. */
const READ_FRESH_MS = 30 * SECOND_MS;
/** This many receipts follow each new turn. Editing a whole queue would hold up the replies. */
const RECEIPTS_KEPT_CURRENT = 3;

/** Prompts and stops on their way to an agent. They queue at the relay, where they can be cancelled. */
export class CommandQueue extends Feature {
  constructor(
    shared: Shared,
    private readonly store: CommandStore,
    private readonly actions: ActionStore,
    private readonly requests: RequestStore,
    private readonly conversations: Conversations,
    private readonly rights: Rights,
  ) {
    super(shared);
  }

  isKnown(source: string): boolean {
    return this.store.get(keyOf(source)) !== undefined;
  }

  /** Whether a prompt has left for the agent, which may be about to start a turn. */
  hasSentPrompt(conversation: Conversation): boolean {
    return this.pendingIn(conversation).some(
      ({ order, state }) => order.kind === "prompt" && state === "sent",
    );
  }

  waitsForAction({ id }: Conversation): boolean {
    return this.actions.isUnderWayIn(id);
  }

  /** False if the conversation's queue is full. */
  addPrompt(
    conversation: Conversation,
    prompt: Prompt,
    start: Partial<QueuedCommand> = {},
  ): boolean {
    const queues = start.state === undefined;
    if (queues && this.isFull(conversation.id)) return false;
    const order = { ...prompt, kind: "prompt", acceptEdits: false } as const;
    this.add(conversation, prompt.source, order, {
      behind: runningTurn(conversation)?.id,
      ...start,
    });
    return true;
  }

  /** A full queue takes it too, since its denial has been given. */
  addReason(conversation: Conversation, decision: string, by: Actor, reason: string): void {
    const source = `reason-${decision}`;
    const prompt = promptFrom({ ...by, source }, `I denied your request: ${reason}`);
    const order = { ...prompt, kind: "prompt", acceptEdits: false, isReason: true } as const;
    this.add(conversation, source, order, { behind: runningTurn(conversation)?.id });
  }

  addStop(conversation: Conversation, source: string, by: string, turn: string): void {
    this.add(conversation, source, { kind: "stop", by, turn });
  }

  /** Cancels what has not left the relay, and says how many prompts that was. */
  cancelAll(conversation: Conversation, detail: string): number {
    const prompts = this.pendingIn(conversation).filter(({ order }) => order.kind === "prompt");
    for (const command of prompts) {
      if (isCancellable(command)) this.change(command, { state: "cancelled", detail });
      else this.send(conversation, { ...command, doomed: true });
    }
    return prompts.filter(isCancellable).length;
  }

  applyResult(
    machine: Machine,
    { command: attempt, result, detail, skipped, ...frame }: ResultFrame,
  ): void {
    const command = this.store.get(attempt.split("-")[0] ?? "");
    const conversation = command && this.conversations.touch(command.conversation);
    if (!command || conversation?.machine.id !== machine.id || attemptOf(command) !== attempt)
      return;
    if (result === "delivered" && command.order.kind === "prompt") {
      if (conversation.model === command.order.model) conversation.model = undefined;
      if (conversation.mode === command.order.mode) conversation.mode = undefined;
    }
    // A turn that echoes the prompt can mark it delivered before this result comes. But the desk may
    // have typed the same words, so the bridge is believed if it says that it sent nothing.
    const sent = result === "delivered" || result === "unconfirmed";
    if (command.state === "delivered" && sent) return this.change(command, { skipped });
    if (!["sent", "unconfirmed", "delivered"].includes(command.state)) return;
    if (sent || (result === "failed" && !command.doomed)) {
      const { steered, canFork } = frame;
      return this.change(command, { state: result, detail, skipped, steered, canFork });
    }

    if (result === "started" && conversation.external === undefined) {
      conversation.external = frame.conversation;
      command.checkout = conversation.checkout = frame.checkout;
    }
    const unsteered = result === "busy" && command.steer !== undefined;
    if (unsteered && command.sendNow) command.sendNow.step = "stop";
    const retryAt = result === "busy" && !unsteered ? Date.now() + BUSY_RETRY_MS : 0;
    const next = result === "confirm" ? "confirm" : "queued";
    const state = command.doomed ? "cancelled" : next;
    this.change(command, { state, retryAt, attempt: command.attempt + 1, echoed: false });
  }

  /** The prompt of ours that a turn's prompt repeats, if any. That also proves its delivery. */
  claimEcho(conversation: Conversation, text: string, turn: string): QueuedCommand | undefined {
    const command = this.store
      .liveIn(conversation.id)
      .filter(awaitsEcho)
      .findLast(
        ({ order }) => order.kind === "prompt" && isEcho(text.trim(), wholeText(order).trim()),
      );
    if (!command) return undefined;
    this.change(command, { state: "delivered", echoed: true, detail: undefined });
    if (command.order.kind === "prompt") conversation.startedBy = senderOf(command.order);
    const { stop } = command;
    if (stop && Date.now() - stop.at < LIMITS.stopMs) {
      this.addStop(conversation, stop.source, stop.by, turn);
    }
    return command;
  }

  /** Retries prompts at once. The turn may have left new edits, so each Send anyway is withdrawn. */
  turnEnded(conversation: Conversation): void {
    for (const command of this.pendingIn(conversation).filter(isCancellable)) {
      const { order, retryAt } = command;
      if (order.kind !== "prompt" || (retryAt === 0 && !order.acceptEdits)) continue;
      if (awaitsSequel(command)) continue;
      this.change(command, { retryAt: 0, order: { ...order, acceptEdits: false } });
    }
  }

  /** Retries the prompts that waited for a review. The bridge holds them again if edits are left. */
  reviewEnded(machine: string): void {
    for (const [, command] of this.pendingOn(machine)) {
      if (command.state === "confirm") this.change(command, { state: "queued" });
    }
  }

  /**
   * Who pressed Send anyway on the prompt that accepted a review, which may be another
   * conversation's. Undefined if that was in another project, or could be either of two people.
   */
  acceptorOf({ machine, report, createdAt }: StoredRequest): Actor | undefined {
    const people = this.store.sentAnyway(createdAt).flatMap(({ order, conversation: id }) => {
      const conversation = this.conversations.touch(id);
      const same =
        conversation?.machine.id === machine.id && conversation.ref.agent === report.ref.agent;
      return (same && order.kind === "prompt" && order.acceptedBy) || [];
    });
    return new Set(people.map(({ user }) => user)).size === 1 ? people[0] : undefined;
  }

  /** Sends what may go now: any stop, and the first prompt if no turn or action is running. */
  advance(conversation: Conversation): void {
    const turn = runningTurn(conversation)?.id;
    const live = this.store.liveIn(conversation.id);
    // A prompt that steered stays live while its turn runs, since its sender then shares that turn.
    for (const command of live) {
      if (command.steered && command.steer !== turn) this.change(command, { echoed: true });
    }
    const pending = live.filter(isPending).flatMap((it) => this.dropUnauthorized(it) ?? []);
    if (pending.length === 0) return;
    const online = this.conversations.route(conversation) !== undefined;
    const prompts = pending.filter(({ order }) => order.kind === "prompt");
    const first =
      prompts.find(({ state }) => state === "sent") ??
      prompts.find((it) => it.sendNow) ??
      prompts.find(({ order }) => order.kind === "prompt" && order.isReason) ??
      prompts[0];
    const cutsIn =
      turn !== undefined && first?.sendNow?.turn === turn && first.sendNow.step !== "wait";
    const busy = (turn !== undefined && !cutsIn) || this.waitsForAction(conversation);
    const free = !busy && Date.now() >= (first?.retryAt ?? 0);
    const waiting = pending.filter((it) => isCancellable(it) && Date.now() < it.expiresAt);
    const goes = (it: QueuedCommand): boolean =>
      online && it.state !== "confirm" && (it.order.kind === "stop" || (it === first && free));

    for (const [index, command] of waiting.entries()) {
      if (goes(command)) continue;
      const state = command.state === "confirm" ? "confirm" : online ? "queued" : "offline";
      const known = command === first ? undefined : command.behind;
      const behind = index < RECEIPTS_KEPT_CURRENT ? (turn ?? known) : (known ?? turn);
      this.update(command, { state, behind, offer: this.openOffer(command), readAt: undefined });
    }
    // The prompt is last, since it may add a stop and advance the queue again.
    const leaving = waiting.filter(goes);
    for (const stop of leaving) if (stop !== first) this.release(conversation, stop, false);
    if (first && leaving.includes(first)) this.release(conversation, first, cutsIn);
  }

  /** Sends a command whose turn has come, once Discord has confirmed its messages and its people. */
  private release(conversation: Conversation, command: QueuedCommand, cutsIn: boolean): void {
    const { order, readAt = -Infinity, reread, sendNow } = command;
    const typed = order.kind === "prompt" && order.messages !== undefined;
    if (reread || (typed && Date.now() - readAt > READ_FRESH_MS)) {
      return this.update(command, { state: "checking", reread: reread ?? newReread() });
    }
    if (!this.rights.ensureFresh(requestersOf(command)))
      return this.update(command, { state: "checking" });
    const steer = cutsIn ? sendNow?.turn : undefined;
    // An agent that waits on a card would not read a steering prompt until that was answered.
    const stops = sendNow?.step === "stop" || this.requests.isBlocked(conversation.id);
    if (!cutsIn || !sendNow || !stops) return this.send(conversation, { ...command, steer });
    this.change(command, {
      state: "queued",
      sendNow: { ...sendNow, step: "wait" },
      readAt: undefined,
    });
    this.addStop(conversation, keyOf(command.id, sendNow.turn), sendNow.by, sendNow.turn);
    this.advance(conversation);
  }

  /** A prompt's offer to answer a card lasts while that card is as it was. */
  private openOffer({ offer }: QueuedCommand): QueuedCommand["offer"] {
    const request = offer && this.requests.get(offer.request);
    return request?.state.name === "open" && request.revision === offer?.revision
      ? offer
      : undefined;
  }

  private update(command: QueuedCommand, changes: Partial<QueuedCommand>): void {
    const same = JSON.stringify({ ...command, ...changes }) === JSON.stringify(command);
    if (!same) this.change(command, changes);
  }

  /** Applies a change of access. Touching a conversation makes the transaction `advance` its queue. */
  reconsider(): void {
    for (const { conversation } of this.store.live()) this.conversations.touch(conversation);
  }

  /** Sends the prompts that waited for this person's roles to be looked up. */
  recheck(user: string): void {
    for (const command of this.store.live().filter(isPending)) {
      if (!requestersOf(command).some((actor) => actor.user === user)) continue;
      const conversation = this.conversations.touch(command.conversation);
      if (conversation && command.state === "sent") this.send(conversation, command);
    }
  }

  /** Resends a machine's commands, after its bridges have changed. */
  reroute(machine: string): void {
    for (const [conversation, command] of this.pendingOn(machine)) {
      if (command.state === "sent") this.send(conversation, command);
    }
  }

  abandon(machine: string, detail: string, workspace?: string): void {
    for (const [{ ref }, command] of this.pendingOn(machine)) {
      if (workspace !== undefined && ref.workspace !== workspace) continue;
      this.change(command, { state: isCancellable(command) ? "cancelled" : "unconfirmed", detail });
    }
  }

  runDue(): void {
    const now = Date.now();
    for (const command of this.store.due(now)) {
      const conversation = this.conversations.touch(command.conversation);
      if (!conversation || !isPending(command)) this.store.remove(command.id);
      else if (now >= command.expiresAt) {
        this.change(command, { state: isCancellable(command) ? "lapsed" : "unconfirmed" });
      } else if (command.state === "sent") this.send(conversation, command);
      else this.change(command, { retryAt: 0 });
    }
  }

  /**
   * Cancels a prompt that has not left, once its sender's access has ended. If only the access behind
   * its Send anyway has, it goes on without that.
   */
  private dropUnauthorized(command: QueuedCommand): QueuedCommand | undefined {
    const { order } = command;
    if (!isCancellable(command) || order.kind !== "prompt" || this.isAuthorized(command))
      return command;
    const plain = { ...command, order: { ...order, acceptEdits: false } };
    const kept = this.isAuthorized(plain);
    this.change(
      plain,
      kept ? {} : { state: "cancelled", detail: "The access behind it has ended." },
    );
    return kept ? plain : undefined;
  }

  private isAuthorized({ order }: QueuedCommand): boolean {
    if (order.kind !== "prompt") return true;
    const accepted =
      !order.acceptEdits || !order.acceptedBy || this.rights.stillHas(order.acceptedBy, "approve");
    const need = order.isReason ? "approve" : order.commandUse === "required" ? "both" : "prompt";
    return accepted && this.rights.stillHas(senderOf(order), need);
  }

  /** Every prompt passes this as it leaves, whichever way it came and however it was edited. */
  private commandUseOf(prompt: Prompt): CommandUse {
    if (!this.rights.stillHas(senderOf(prompt), "approve")) return "never";
    return prompt.commandUse ?? (prompt.quoted === undefined ? "allowed" : "quoting");
  }

  private add(
    { id: conversation }: Conversation,
    source: string,
    order: QueuedCommand["order"],
    start: Partial<QueuedCommand> = {},
  ): void {
    const createdAt = Date.now();
    const expiresAt = createdAt + (order.kind === "stop" ? LIMITS.stopMs : LIMITS.promptMs);
    this.conversations.markActedOn(conversation);
    this.change(
      { id: keyOf(source), conversation, order, ...UNTRIED, createdAt, expiresAt },
      start,
    );
  }

  /** Safe to repeat: a bridge claims each attempt once. */
  private send(conversation: Conversation, command: QueuedCommand): void {
    const { order } = command;
    // The model and mode are fixed when the prompt leaves, so that a repeat is the same prompt.
    const leaving = command.state !== "sent" && order.kind === "prompt";
    const fixed = leaving
      ? { ...order, model: order.model ?? conversation.model, mode: conversation.mode }
      : order;
    const sentAt = leaving ? Date.now() : command.sentAt;
    this.change(command, { state: "sent", order: fixed, sentAt, readAt: undefined });
    const socket = this.conversations.route(conversation);
    if (!socket) return;
    const recalled = command.doomed || !this.isAuthorized(command);
    // Roles are checked for a resend too, since the bridge may never have got the first frame.
    if (!recalled && !this.rights.ensureFresh(requestersOf(command))) return;
    // A recalled command is sent as expired: the bridge reports on it, and does not start it.
    const expiresAt = recalled ? 0 : command.expiresAt;
    this.bridges.send(socket, this.frameOf(conversation, { ...command, order: fixed, expiresAt }));
  }

  private frameOf(conversation: Conversation, command: QueuedCommand): CommandFrame {
    const { id, order, expiresAt, steer } = command;
    const common = { id: attemptOf(command), expiresAt };
    const ref = refOf(conversation);
    const { worktree, title } = conversation;
    if (!ref) return { type: "start", ...common, ref: conversation.ref, worktree, title };
    if (order.kind === "stop") return { type: "stop", ...common, ref, turn: order.turn };
    const text = wholeText(order);
    const commandUse = this.commandUseOf(order);
    const { files, model, mode, acceptEdits, fork } = order;
    const path = `${ATTACHMENTS_PATH}${this.project.get().id}/${id}`;
    const attachments = files.length > 0 ? path : undefined;
    return {
      type: "prompt",
      ...common,
      ref,
      text,
      attachments,
      model,
      mode,
      commandUse,
      acceptEdits,
      steer,
      fork,
    };
  }

  /** The row and its receipt change together, or not at all. */
  change(before: QueuedCommand, changes: Partial<QueuedCommand>): void {
    const now = Date.now();
    const command = { ...before, ...changes };
    if (before.state === "sent" && command.state !== "sent") command.settledAt = now;
    this.store.save(command, dueAt(command, now));
    const { id, conversation, state, attempt } = command;
    if (state === "joined") return;
    this.conversations.publish(conversation, id, { kind: "receipt", command });
    // An edit of the receipt notifies nobody, so bad news that comes late gets a message of its own.
    if (now - command.createdAt <= MINUTE_MS) return;
    if (isPending(before) && ["lapsed", "failed", "unconfirmed"].includes(state)) {
      const key = keyOf(id, "lost", String(attempt));
      this.conversations.publish(conversation, key, { kind: "command_lost", command });
    } else if (state === "confirm" && before.state !== "confirm") {
      this.conversations.publish(conversation, keyOf(id, "held"), { kind: "prompt_held", command });
    }
  }

  isFull(conversation: string): boolean {
    return this.store.liveIn(conversation).filter(isPending).length >= LIMITS.queuedPrompts;
  }

  private pendingIn({ id }: Conversation): QueuedCommand[] {
    return this.store.liveIn(id).filter(isPending);
  }

  private pendingOn(machine: string): [Conversation, QueuedCommand][] {
    return this.store
      .live()
      .filter(isPending)
      .flatMap((command): [Conversation, QueuedCommand][] => {
        const conversation = this.conversations.touch(command.conversation);
        return conversation?.machine.id === machine ? [[conversation, command]] : [];
      });
  }
}

function attemptOf({ id, attempt }: QueuedCommand): string {
  return `${id}-${attempt}`;
}

function dueAt(command: QueuedCommand, now: number): number {
  const { state, createdAt, expiresAt, retryAt } = command;
  if (!isPending(command)) return historyEnd(now);
  if (state !== "sent") return retryAt > 0 ? Math.min(retryAt, expiresAt) : expiresAt;
  return Math.min(expiresAt, now + Math.min(Math.max(now - createdAt, MINUTE_MS), 30 * MINUTE_MS));
}
