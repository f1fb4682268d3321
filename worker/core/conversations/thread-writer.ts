import type { EventFrame, FrameOf } from "../../../protocol/frames.ts";
import { LIMITS, MINUTE_MS, SECOND_MS } from "../../../protocol/limits.ts";
import { clip } from "../../../protocol/text.ts";
import { keyOf } from "../../ids.ts";
import { hasDiff, rememberTurn } from "../changes/turns.ts";
import type { CommandQueue } from "../commands/queue.ts";
import { Feature, type Shared } from "../feature.ts";
import type { Machine } from "../machines/bridges.ts";
import type { ViewOf } from "../views.ts";
import { turnKey, type Conversations } from "./conversations.ts";
import {
  refOf,
  runningTurn,
  type Conversation,
  type ConversationStore,
  type Turn,
} from "./store.ts";

const KEYS_KEPT = 300;
const ARTIFACTS_KEPT = 50;
/** A longer prompt would leave its message too little room for progress. */
const SHARED_PROMPT_CHARS = 400;
/** A longer reply could never fit in the message that ends its turn. */
const LAST_REPLY_CHARS = 4000;
/** A shorter turn that was started at the desk ends without a ping: its owner is still there. */
const QUICK_TURN_MS = MINUTE_MS;
/** Time for an editor to reload before its machine is said to have dropped. */
const RELOAD_MS = 30 * SECOND_MS;

/** Turns what happens in a conversation into what its thread says. */
export class ThreadWriter extends Feature {
  constructor(
    shared: Shared,
    private readonly store: ConversationStore,
    private readonly conversations: Conversations,
    private readonly commands: CommandQueue,
  ) {
    super(shared);
  }

  write(machine: Machine, bridge: string, event: Exclude<EventFrame, { type: "ran" }>): void {
    const conversation = this.conversations.findOrCreate(machine, bridge, event);
    if (event.type === "turn_end") this.commands.turnEnded(conversation);
    if (event.type === "artifact") return this.artifact(conversation, event);
    if (event.type === "file") return this.file(conversation, event);
    const turn = runningTurn(conversation);
    // With two bridges an end can overtake its start. It is not noted as heard, so its repeat counts.
    if (event.type === "turn_end" && turn?.id !== event.turn) return;
    const key = keyOf(event.type, event.type === "said" ? event.key : event.turn);
    if (conversation.heard.includes(key) || this.conversations.hasReply(conversation, key)) return;
    // A repeat must not open a thread: a restarted agent replays each conversation's last turn.
    if (!this.conversations.isQuiet(conversation)) this.conversations.endQuiet(conversation.id);
    const ending = turn && event.type === "said" && isLastReply(event, turn);
    // A repeat of a published reply is found by its view's key, which saves writing this row.
    if (event.type !== "said" || conversation.quiet || ending) {
      conversation.heard = [...conversation.heard.slice(1 - KEYS_KEPT), key];
    }

    if (event.type === "turn_start") return this.start(conversation, event, key);
    if (event.type === "turn_end") return turn && this.end(conversation, turn, event);
    if (conversation.quiet)
      conversation.last.reply = { key, text: clip(event.text, LIMITS.contextChars) };
    else if (ending) turn.reply = { key, text: event.text };
    else this.conversations.publishReply(conversation, { key, text: event.text });
  }

  showProgress(machine: Machine, progress: FrameOf<"progress">): Promise<void> | void {
    const conversation = this.conversations.find(machine, progress.ref);
    const turn = conversation && runningTurn(conversation);
    if (!conversation || conversation.quiet || turn?.id !== progress.turn) return;
    const view = { kind: "turn", conversation, turn } as const;
    return this.publisher.showProgress(turnKey(conversation, turn), view, progress);
  }

  /** After a machine's bridges have changed, asks them how its running turns have gone on. */
  reroute(machine: string): void {
    for (const conversation of this.runningOn(machine)) {
      const turn = runningTurn(conversation);
      if (!turn || this.resume(conversation) || turn.offline) continue;
      turn.checkAt = Math.min(turn.checkAt ?? Infinity, Date.now() + RELOAD_MS);
    }
  }

  /** Marks the running turns of a workspace, or of the whole machine, as offline. */
  abandon(machine: string, workspace?: string): void {
    for (const conversation of this.runningOn(machine)) {
      if (workspace === undefined || conversation.ref.workspace === workspace) {
        this.setOffline(conversation, true);
      }
    }
  }

  runDue(): void {
    for (const due of this.store.due(Date.now())) {
      if (this.conversations.removeIfExpired(due)) continue;
      const conversation = this.conversations.touch(due.id);
      const turn = conversation && runningTurn(conversation);
      if (!conversation || !turn) continue;
      turn.checkAt = undefined;
      if (this.resume(conversation)) continue;
      this.setOffline(conversation, true);
      // Its key is the turn's, so a machine that comes and goes pings once.
      const key = keyOf(conversation.id, "dropped", turn.id);
      const view = { kind: "machine_offline", machine: conversation.machine.name } as const;
      if (!conversation.quiet) this.conversations.publish(conversation.id, key, view);
    }
  }

  private start(conversation: Conversation, event: FrameOf<"turn_start">, key: string): void {
    if (conversation.turn?.id === event.turn) return;
    const fromDiscord = this.commands.claimEcho(conversation, event.prompt, event.turn);
    if (fromDiscord) this.conversations.markActedOn(conversation.id);
    const before = runningTurn(conversation);
    if (before) this.requestMissedEnd(conversation, before.id);
    if (before?.reply) this.conversations.publishReply(conversation, before.reply);
    if (before && this.publisher.has(turnKey(conversation, before))) {
      this.publishDuration({ conversation, turn: before, tookMs: Date.now() - before.startedAt });
    }
    const idleSince = before ? Infinity : (conversation.turn?.endedAt ?? 0);
    const turn: Turn = (conversation.turn = { id: event.turn, startedAt: Date.now() });

    // A turn with no prompt carries on the one before: after a plan, or a background command.
    const typed = !fromDiscord && event.prompt !== "";
    if (typed) conversation.startedBy = undefined;
    if (typed) conversation.quiet = !this.project.get().away && !conversation.fromDiscord;
    conversation.title ||= clip(event.prompt.trim(), 80);
    const prompt = typed ? { key, text: clip(event.prompt, LIMITS.contextChars) } : undefined;
    if (conversation.quiet) {
      if (prompt) conversation.last = { prompt };
      return;
    }
    const short = event.prompt.length <= SHARED_PROMPT_CHARS;
    // The receipt of a prompt that waited for another turn is too far up the thread to be seen.
    if (short && fromDiscord && fromDiscord.createdAt >= idleSince) turn.under = fromDiscord.id;
    else if (short && prompt) turn.under = keyOf(conversation.id, key);
    else if (prompt) this.conversations.publishPrompt(conversation, prompt);
    this.conversations.publishTurn(conversation, short ? prompt?.text : undefined);
  }

  private end(conversation: Conversation, turn: Turn, event: FrameOf<"turn_end">): void {
    const { id, actedAt } = conversation;
    conversation.turn = {
      id: turn.id,
      startedAt: turn.startedAt,
      end: event.end,
      endedAt: Date.now(),
    };
    conversation.usage = event.usage ?? conversation.usage;
    if (conversation.quiet) return;

    if (hasDiff(event.changes)) rememberTurn(conversation, turn.id);
    // A turn that pauses for a request gets no closing message, so its changes go under its duration.
    const paused = event.end === "paused";
    const changes = paused ? event.changes : undefined;
    this.publishDuration({ conversation, turn, tookMs: event.tookMs, changes });
    if (paused) return turn.reply && this.conversations.publishReply(conversation, turn.reply);
    const followed = actedAt >= turn.startedAt - RELOAD_MS || event.tookMs >= QUICK_TURN_MS;
    const notify = event.end === "failed" || (event.end !== "stopped" && followed);
    const view = { kind: "turn_end", conversation, turn, ending: event, notify } as const;
    this.conversations.publish(id, keyOf(id, "closing", turn.id), view);
  }

  /** Replaces the view of the running turn. */
  private publishDuration(duration: Omit<ViewOf<"turn_duration">, "kind">): void {
    const view = { kind: "turn_duration", ...duration } as const;
    this.conversations.publish(view.conversation.id, turnKey(view.conversation, view.turn), view);
  }

  private file(conversation: Conversation, event: FrameOf<"file">): void {
    const key = keyOf(conversation.id, "file", event.key);
    if (this.conversations.isQuiet(conversation) || this.publisher.has(key)) return;
    this.conversations.endQuiet(conversation.id);
    this.conversations.publish(conversation.id, key, { kind: "file", file: event.file });
  }

  private artifact(conversation: Conversation, event: FrameOf<"artifact">): void {
    const { name, text, changedAt } = event;
    const key = keyOf(conversation.id, "artifact", name);
    if (conversation.quiet || changedAt < (conversation.artifacts[key] ?? 0)) return;
    const others = Object.entries(conversation.artifacts).slice(1 - ARTIFACTS_KEPT);
    conversation.artifacts = { ...Object.fromEntries(others), [key]: changedAt };
    this.conversations.publish(conversation.id, key, { kind: "artifact", name, text });
  }

  /**
   * A turn has started although the previous one's end never came, so its last replies may be
   * missing too. The sending bridge is asked directly: it may not have sent its status yet.
   */
  private requestMissedEnd(conversation: Conversation, turn: string): void {
    const sockets = this.bridges.online(conversation.machine.id);
    const socket = sockets.find(({ peer }) => peer.bridge === conversation.bridge);
    const ref = refOf(conversation);
    if (ref) this.bridges.send(socket, { type: "resume", ref, turn });
  }

  /** Asks a bridge how the turn has gone on. False if none is online. */
  private resume(conversation: Conversation): boolean {
    const [socket, ref] = [this.conversations.route(conversation), refOf(conversation)];
    if (!socket || !ref || !conversation.turn) return false;
    this.bridges.send(socket, { type: "resume", ref, turn: conversation.turn.id });
    this.setOffline(conversation, false);
    return true;
  }

  private setOffline(conversation: Conversation, offline: boolean): void {
    const turn = runningTurn(conversation);
    if (!turn || offline === (turn.offline ?? false)) return;
    Object.assign(turn, { offline, checkAt: undefined });
    if (!conversation.quiet) this.conversations.publishTurn(conversation);
  }

  private runningOn(machine: string): Conversation[] {
    return this.store
      .running()
      .flatMap(({ id, machine: on }) => (on.id === machine && this.conversations.touch(id)) || []);
  }
}

/** Whether this reply is to be shown in the message that ends the turn. */
function isLastReply({ ends, text }: FrameOf<"said">, turn: Turn): boolean {
  return turn.id === ends && !turn.reply && text.trim() !== "" && text.length <= LAST_REPLY_CHARS;
}
