import { LIMITS } from "../../../protocol/limits.ts";
import type { DeskDirections, RecentConversation } from "../../../protocol/resume.ts";
import { keyOf } from "../../ids.ts";
import type { Unavailable } from "../changes/diffs.ts";
import type { CommandQueue } from "../commands/queue.ts";
import { Feature, type Shared } from "../feature.ts";
import type { Queries } from "../machines/queries.ts";
import type { ListedTarget, Targets } from "../machines/targets.ts";
import type { Requester } from "../policy/access.ts";
import type { ConversationAddress, Conversations } from "./conversations.ts";
import { refOf, runningTurn } from "./store.ts";

export interface RecentList {
  conversations: (RecentConversation & { target: ListedTarget })[];
  /** The agents whose conversations are missing. One without a `problem` is offline. */
  unread: { target: ListedTarget; problem?: string }[];
}

type Failure<Kind> = Unavailable & { kind: Kind };

export type ResumeResult =
  | Failure<"folder_gone" | "offline" | "problem">
  /** `url` is unset while the thread is being made. */
  | { kind: "resumed"; url: string | undefined; channel: string | null };

export type DeskResult =
  | Unavailable
  | { kind: "busy" }
  | ({ kind: "directions"; machine: string; agentName: string; title: string } & DeskDirections);

/** Brings a conversation from the desk into its thread, and hands one back. */
export class Handovers extends Feature {
  constructor(
    shared: Shared,
    private readonly targets: Targets,
    private readonly conversations: Conversations,
    private readonly commands: CommandQueue,
    private readonly queries: Queries,
  ) {
    super(shared);
  }

  /** Asks each of the project's agents afresh. Nothing is stored. */
  async recent(): Promise<RecentList> {
    const list: RecentList = { conversations: [], unread: [] };
    const ask = async (target: ListedTarget): Promise<void> => {
      const socket = this.bridges.route(target.machine, target.ref);
      if (!socket && !target.neverReady) list.unread.push({ target });
      if (!socket) return;
      const query = { type: "recent", ref: target.ref } as const;
      const { recent = [], problem } = await this.queries.ask(socket, query, LIMITS.historyQueryMs);
      if (problem !== undefined) list.unread.push({ target, problem });
      list.conversations.push(...recent.map((it) => ({ ...it, target })));
    };
    await Promise.all(this.targets.list().map(ask));
    return list;
  }

  /** Opens the conversation's thread, unless it has one. Its machine must still vouch for it. */
  async resume(targetId: string, external: string, by: Requester): Promise<ResumeResult> {
    const target = this.targets.all().find(({ id }) => id === targetId);
    if (!target) return { kind: "folder_gone" };
    const { machine, agentName } = target;
    const socket = this.bridges.route(machine, target.ref);
    if (!socket) return { kind: "offline" };
    const ref = { ...target.ref, conversation: external };
    const query = { type: "exchange", ref } as const;
    const { exchange, problem } = await this.queries.ask(socket, query, LIMITS.historyQueryMs);
    if (!exchange) return { kind: "problem", problem: problem ?? "The machine sent nothing." };

    return this.transact((): ResumeResult => {
      if (!this.targets.hasWorkspace(machine.id, ref.workspace)) return { kind: "folder_gone" };
      const known = this.conversations.find(machine, ref);
      const about = { ref, agentName, title: known?.title || exchange.title };
      const bridge = known?.bridge ?? socket.peer.bridge ?? "";
      const conversation = this.conversations.findOrCreate(machine, bridge, about);
      const { id } = conversation;
      // What the relay heard of a running turn has the keys by which its replies are known.
      const heard = runningTurn(conversation) && conversation.last.prompt;
      if (!this.publisher.has(id) && !heard) {
        const prompt = exchange.prompt ? { key: "last prompt", text: exchange.prompt } : undefined;
        const last = { prompt, reply: { key: "last reply", text: exchange.reply } };
        Object.assign(conversation, { quiet: true, last });
      }
      this.conversations.markActedOn(id);
      const key = keyOf(id, "resumed", by.source);
      const url = this.publisher.linkTo(id);
      this.conversations.publish(id, key, { kind: "resumed", by: by.user });
      return { kind: "resumed", url, channel: this.project.get().channel_id };
    });
  }

  /** Has the bridge let go of the conversation's session. The next prompt takes it up again. */
  async toDesk(address: ConversationAddress): Promise<DeskResult> {
    const conversation = this.conversations.at(address);
    if (!conversation) return { kind: "ended" };
    const [ref, socket] = [refOf(conversation), this.conversations.route(conversation)];
    if (!ref) return { kind: "not_started" };
    if (!socket) return { kind: "offline" };
    if (this.commands.hasSentPrompt(conversation)) return { kind: "busy" };
    const query = { type: "desk", ref } as const;
    const { directions, problem } = await this.queries.ask(socket, query, LIMITS.historyQueryMs);
    if (!directions) return { kind: "problem", problem: problem ?? "The machine sent nothing." };
    const { machine, agentName, title } = conversation;
    return { kind: "directions", machine: machine.name, agentName, title, ...directions };
  }
}
