// Undo, redo, commit, merge and pr, as people use them. The bridge previews one, its card asks, and
// the first yes hands it to the `ActionTracker`. The preview's digest goes with it, and the bridge
// does nothing unless a fresh preview has the same one.
import type { ActionPreview, CheckoutAction, CheckoutResult } from "../../../protocol/changes.ts";
import { LIMITS, SECOND_MS } from "../../../protocol/limits.ts";
import { newId } from "../../ids.ts";
import type { CommandQueue } from "../commands/queue.ts";
import { promptFrom } from "../commands/store.ts";
import type { ConversationAddress, Conversations } from "../conversations/conversations.ts";
import { refOf, runningTurn, type Conversation } from "../conversations/store.ts";
import { Feature, type Shared } from "../feature.ts";
import type { Queries } from "../machines/queries.ts";
import type { Requester } from "../policy/access.ts";
import type { Rights } from "../policy/rights.ts";
import type { Unavailable } from "./diffs.ts";
import { shownMessage, type ActionStore, type StoredAction } from "./store.ts";
import type { ActionTracker } from "./tracker.ts";
import { turnByKey } from "./turns.ts";

export type ActionResult =
  | Unavailable
  | { kind: "taken" }
  | { kind: "unknown" | "not_open" | "reworded" }
  | { kind: "turn_running" | "action_running" | "queue_full" };

type Wanted = Pick<StoredAction, "kind" | "message" | "coversLaterTurns"> & { turn?: string };

const TAKEN = { kind: "taken" } as const;
/** Later, the same question gets a new card, since the first may have scrolled out of sight. */
const DOUBLE_TAP_MS = 10 * SECOND_MS;
const CONFLICTS_NAMED = 20;

export class Actions extends Feature {
  constructor(
    shared: Shared,
    private readonly store: ActionStore,
    private readonly tracker: ActionTracker,
    private readonly conversations: Conversations,
    private readonly commands: CommandQueue,
    private readonly queries: Queries,
    private readonly rights: Rights,
  ) {
    super(shared);
  }

  /** Posts the card that asks, if the bridge finds the action possible. It changes no file. */
  async propose(
    address: ConversationAddress,
    wanted: Wanted,
    { source }: Requester,
  ): Promise<ActionResult> {
    const found = this.conversations.change(address, (conversation) => {
      if (!this.project.claimInteraction(source)) return TAKEN;
      return this.obstacleIn(conversation) ?? conversation;
    });
    if ("kind" in found) return found;
    const ref = refOf(found);
    if (!ref) return { kind: "not_started" };
    const { turn, ...asked } = wanted;
    const { preview, problem = "The machine sent no list." } = await this.queries.ask(
      this.conversations.route(found),
      { type: "preview", ref, action: asked.kind, turn, title: found.title },
      LIMITS.gitQueryMs,
    );
    if (!preview) return { kind: "problem", problem };
    return this.conversations.change(
      address,
      (it) => this.obstacleIn(it) ?? this.open(it, asked, preview),
    );
  }

  /** For a button at a turn's end. */
  async proposeForTurn(
    conversation: string,
    kind: CheckoutAction,
    turnKey: string,
    by: Requester,
  ): Promise<ActionResult> {
    const found = this.conversations.at({ conversation });
    if (!found) return { kind: "ended" };
    const turn = turnByKey(found, turnKey);
    if (turn === undefined) return { kind: "old_turn" };
    const coversLaterTurns = turn !== found.changedTurns?.at(-1);
    const wanted = kind === "commit" ? { kind, coversLaterTurns } : { kind, turn };
    return this.propose({ conversation }, wanted, by);
  }

  /** For a button on an earlier action's card: the next step, or the same one again. */
  async proposeAfter(id: string, kind: CheckoutAction, by: Requester): Promise<ActionResult> {
    const before = this.store.get(id);
    if (!before) return { kind: "unknown" };
    const turn = kind === "undo" || kind === "redo" ? before.preview.turn : undefined;
    const message = kind === before.kind ? before.message : undefined;
    return this.propose(before, { kind, turn, message }, by);
  }

  /** The first yes wins. A machine that is offline gets nothing, so no action waits to run later. */
  confirm(id: string, revision: number, by: Requester): ActionResult {
    return this.changeOpen(id, by, (action) => {
      if (action.revision !== revision) return { kind: "reworded" };
      return this.conversations.change(action, (conversation): ActionResult => {
        const obstacle = this.obstacleIn(conversation);
        if (obstacle) return obstacle;
        this.rights.noteRoles(by);
        this.tracker.start(conversation, action, by);
        return TAKEN;
      });
    });
  }

  cancel(id: string, by: Requester): ActionResult {
    return this.changeOpen(id, by, (action) => {
      const state = { name: "closed", why: "cancelled", user: by.user } as const;
      this.tracker.save({ ...action, state });
      return TAKEN;
    });
  }

  /** The message to edit, or undefined if the action is not open or has none. */
  messageToEdit(id: string): { kind: CheckoutAction; message: string } | undefined {
    const action = this.store.get(id);
    const message = action?.state.name === "open" ? shownMessage(action) : undefined;
    return action && message !== undefined ? { kind: action.kind, message } : undefined;
  }

  reword(id: string, message: string, by: Requester): ActionResult {
    return this.changeOpen(id, by, (action) => {
      this.tracker.save({ ...action, message, revision: action.revision + 1 });
      return TAKEN;
    });
  }

  /** Prompts the agent to resolve a merge's conflict, once. */
  handOver(id: string, by: Requester): ActionResult {
    const action = this.store.get(id);
    const state = action?.state;
    if (!action || state?.name !== "ended" || state.outcome.result !== "conflict") {
      return { kind: "unknown" };
    }
    if (state.handedOver) return TAKEN;
    return this.conversations.change(action, (conversation): ActionResult => {
      this.rights.noteRoles(by);
      const prompt = promptFrom(by, conflictPrompt(action.preview, state.outcome));
      if (!this.commands.addPrompt(conversation, prompt)) return { kind: "queue_full" };
      this.tracker.save({ ...action, state: { ...state, handedOver: true } });
      return TAKEN;
    });
  }

  /** A conversation has one open question, so a new one replaces any other. */
  private open(
    { id: conversation }: Conversation,
    asked: Omit<Wanted, "turn">,
    preview: ActionPreview,
  ): ActionResult {
    const before = this.store
      .liveIn(conversation)
      .map((action) => this.tracker.expireIfDue(action))
      .find(({ state }) => state.name === "open");
    // A message that someone has written outlasts its card.
    const message = asked.message ?? (before?.kind === asked.kind ? before.message : undefined);
    const same = before?.preview.digest === preview.digest && before.message === message;
    if (same && Date.now() - before.askedAt < DOUBLE_TAP_MS) return TAKEN;
    if (before) this.tracker.save({ ...before, state: { name: "closed", why: "replaced" } });
    this.conversations.markActedOn(conversation);
    const fresh = {
      id: newId(),
      revision: 0,
      state: { name: "open" },
      askedAt: Date.now(),
    } as const;
    this.tracker.save({ ...asked, ...fresh, conversation, preview, message });
    return TAKEN;
  }

  private changeOpen(
    id: string,
    { source }: Requester,
    change: (action: StoredAction) => ActionResult,
  ): ActionResult {
    return this.transact(() => {
      const found = this.store.get(id);
      if (!found) return { kind: "unknown" };
      if (!this.project.claimInteraction(source)) return TAKEN;
      const action = this.tracker.expireIfDue(found);
      const result =
        action.state.name === "open" ? change(action) : ({ kind: "not_open" } as const);
      // The person saw an old card, so the current one is written again.
      if (result.kind === "not_open" || result.kind === "reworded") this.publisher.resend(id);
      return result;
    });
  }

  /** The bridge checks for turns too, but cannot know of a prompt that is still on its way. */
  private obstacleIn(conversation: Conversation): ActionResult | undefined {
    if (!this.conversations.route(conversation)) return { kind: "offline" };
    if (this.store.isUnderWayIn(conversation.id)) return { kind: "action_running" };
    const busy = runningTurn(conversation) || this.commands.hasSentPrompt(conversation);
    return busy ? { kind: "turn_running" } : undefined;
  }
}

/** Names are quoted as JSON, so that none can pass for a sentence of the prompt. */
function conflictPrompt(
  { branch, base }: ActionPreview,
  { conflicts = [] }: CheckoutResult,
): string {
  const [from, onto] = [JSON.stringify(branch), JSON.stringify(base)];
  const named = conflicts.slice(0, CONFLICTS_NAMED).map((path) => JSON.stringify(path));
  if (conflicts.length > named.length) named.push("others");
  const where = named.length > 0 ? ` in ${named.join(", ")}` : "";
  return `The branch ${from} conflicts with ${onto}${where}. Rebase it on ${onto}, and resolve the conflicts so that both sides' changes are kept. Finish the rebase, but do not merge or push.`;
}
