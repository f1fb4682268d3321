import type { OutcomeFrame } from "../../../protocol/frames.ts";
import { LIMITS } from "../../../protocol/limits.ts";
import type { Cause, Ran, Report, WaitRef } from "../../../protocol/request.ts";
import { renderCard } from "../../discord/render/card.ts";
import type { Machine, Socket } from "../bridges.ts";
import type { Conversations } from "../conversations/conversations.ts";
import { DUE_PER_RUN, type Parts } from "../parts.ts";
import { interpret, type Click, type ClickResult } from "./clicks.ts";
import { tellHolder } from "./holds.ts";
import { dueAt, onAbandoned, onOutcome, onTime, onWaiting } from "./lifecycle.ts";
import { isReplaceable, takeOver, type Merged } from "./merge.ts";
import { blocks, isLive, type Request, type State } from "./state.ts";
import type { RequestStore } from "./store.ts";

/** The one path by which a request changes. */
export class Requests {
  constructor(
    private readonly store: RequestStore,
    private readonly conversations: Conversations,
    private readonly parts: Parts,
  ) {}

  /** False when the project has no room for another open request. */
  report(machine: Machine, bridge: string, given: Report): boolean {
    const { known, report } = this.merged(machine, bridge, given);
    const others = known?.bridges.filter((other) => other !== bridge) ?? [];
    let bridges = [...others.slice(-3), bridge];
    let changed = known?.report.digest !== report.digest;
    if (known && !changed && known.report.ask.choices.length !== report.ask.choices.length) {
      // A window with an editor can offer more than one without. It leads for as long as it is there.
      const leader = this.route(known)?.peer.bridge ?? bridge;
      const poorer = report.ask.choices.length < known.report.ask.choices.length;
      if (poorer && others.includes(leader)) return true;
      [changed, bridges] = [true, [bridge]];
    }

    const next: State | undefined = known ? onWaiting(known.state, changed) : { name: "open" };
    const live = known !== undefined && isLive(known.state);
    if (!next && !live) return true;
    if (!live && this.store.liveCount(blocks(report)) >= LIMITS.openRequests) return false;

    const conversation = this.conversations.heardOf(machine, bridge, report);
    const hidden = this.conversations.isQuiet(conversation);
    const base = known ?? this.blank(machine, report, conversation.id, hidden);
    if (next) this.move({ ...base, bridges, report }, next);
    else if (known && !known.bridges.includes(bridge)) this.save({ ...known, bridges });
    return true;
  }

  settle(machine: Machine, bridge: string, frame: OutcomeFrame): void {
    const request = this.find(machine, frame.ref);
    const next = request && onOutcome(request.state, frame);
    if (!request || !next) return;
    // A window whose agent turned the answer away may hold a stale copy, so another goes next.
    const bridges = request.bridges.toSorted((a, b) => Number(a === bridge) - Number(b === bridge));
    this.move({ ...request, bridges }, next);
  }

  ran(machine: Machine, ref: WaitRef, ran: Ran): void {
    const request = this.find(machine, ref);
    if (request) this.show({ ...request, ran });
  }

  click(click: Click): ClickResult {
    const found = this.store.get(click.press.target);
    if (!found) return { kind: "unknown" };
    // Alarms can run late, so deadlines are checked here too.
    const request = this.age(found);
    const intent = interpret(request, click);
    if (intent.kind === "release") {
      tellHolder(this.parts, "release", request);
      return { kind: "taken" };
    }
    if (intent.kind === "late") {
      // They were looking at an old card, so make sure that it is not the one still on show.
      this.parts.outbox.verify(request.id, "writing");
    }
    if (intent.kind !== "reopen" && intent.kind !== "decide") return intent;

    this.conversations.actedOn(request.conversation);
    if (intent.kind === "reopen") {
      this.move(request, intent.state);
    } else {
      const at = this.parts.now();
      const made = {
        id: this.parts.newId(),
        by: click.user,
        at,
        expiresAt: at + LIMITS.decisionMs,
      };
      const decision = { ...intent.answer, ...made };
      this.dispatch({ ...request, state: { name: "decided", decision, delivery: "held" } });
    }
    return { kind: "taken" };
  }

  /** Takes back the decisions that have not left the relay. */
  cancelHeld(conversation: string, user: string): number {
    const held = this.store
      .liveIn(conversation)
      .filter(({ state }) => state.name === "decided" && state.delivery === "held");
    for (const request of held) this.move(request, { name: "open", cancelledBy: user });
    return held.length;
  }

  /** Gives cards to the requests that were left to the desk. */
  reveal(conversation: string): void {
    for (const request of this.store.liveIn(conversation)) {
      if (request.hidden) this.show({ ...request, hidden: false });
    }
  }

  /** Hands each live request of a machine to the bridge that now speaks for it. */
  reroute(machine: string): void {
    for (const request of this.liveOn(machine)) this.dispatch(this.age(request));
  }

  abandon(machine: string, cause: Cause, workspace?: string): void {
    for (const request of this.liveOn(machine)) {
      if (workspace !== undefined && request.report.ref.workspace !== workspace) continue;
      this.move(request, onAbandoned(request.state, cause));
      // The folder may be on again already, and its bridge then says that the agent still waits.
      const socket = cause === "disabled" && this.route(request);
      if (socket) this.parts.send(socket, { type: "watch", ref: request.report.ref });
    }
  }

  runDue(): void {
    for (const request of this.store.due(this.parts.now(), DUE_PER_RUN)) {
      if (!isLive(request.state)) this.store.remove(request.id);
      else if (request.hidden && blocks(request.report)) this.surface(request);
      else this.dispatch(this.age(request));
    }
  }

  /** The request that a report is about, which may be one that a window raised under another key. */
  private merged(machine: Machine, bridge: string, report: Report): Merged {
    const known = this.find(machine, report.ref);
    const former = report.replaces && this.find(machine, { ...report.ref, ...report.replaces });
    if (known || !former || !isReplaceable(former)) return { known, report };
    this.store.remove(former.id);
    return takeOver(former, report, this.conversations.heardOf(machine, bridge, report).id);
  }

  private surface(request: Request): void {
    this.conversations.surface(request.conversation);
    this.reveal(request.conversation);
  }

  /** Safe to repeat: a bridge claims each decision once, and reports the same result again. */
  private dispatch(request: Request): void {
    const { state, report } = request;
    if (!isLive(state)) return;
    const socket = this.route(request);
    if (state.name === "decided") {
      const unsent = state.delivery === "held" ? "held" : "stalled";
      this.move(request, { ...state, delivery: socket ? "sent" : unsent });
    }
    if (!socket) return;
    const { ref, digest } = report;
    if (state.name === "decided" || state.name === "unconfirmed") {
      const { by: _by, at: _at, ...decision } = state.decision;
      this.parts.send(socket, { type: "decision", ref, digest, ...decision });
    } else {
      this.parts.send(socket, { type: "watch", ref });
    }
  }

  private age(request: Request): Request {
    const next = onTime(request, this.parts.now());
    return next ? this.move(request, next) : request;
  }

  private move(from: Request, state: State): Request {
    const request = { ...from, state, revision: from.revision + (state.name === "open" ? 1 : 0) };
    this.show(request);
    return request;
  }

  /** The row and its card change together, or not at all. */
  private show(request: Request): void {
    const { project, owners } = this.parts;
    this.save(request);
    this.conversations.touch(request.conversation);
    if (request.hidden) return;
    const card = renderCard(request, project.get().id, owners);
    if (request.inChannel) this.parts.outbox.putNotice(request.id, card, isLive(request.state));
    else this.conversations.put(request.conversation, request.id, card, isLive(request.state));
  }

  private save(request: Request): void {
    this.store.save(request, dueAt(request, this.parts.now()));
  }

  private find(machine: Machine, ref: WaitRef): Request | undefined {
    const conversation = this.conversations.find(machine, ref);
    return conversation && this.store.find(conversation.id, ref.wait);
  }

  private route({ machine, report, bridges }: Request): Socket | undefined {
    return this.parts.bridges.route(machine, report.ref, bridges);
  }

  private liveOn(machine: string): Request[] {
    return this.store.live().filter((request) => request.machine.id === machine);
  }

  private blank(machine: Machine, report: Report, conversation: string, hidden: boolean): Request {
    const createdAt = this.parts.now();
    return {
      id: this.parts.newId(),
      conversation,
      machine,
      bridges: [],
      report,
      revision: 0,
      state: { name: "open" },
      hidden,
      inChannel: report.ofWindow,
      createdAt,
      expiresAt: createdAt + (blocks(report) ? LIMITS.requestMs : LIMITS.reviewMs),
    };
  }
}
