import type { OutcomeFrame } from "../../../protocol/frames.ts";
import { LIMITS } from "../../../protocol/limits.ts";
import type { Cause, ShellResult, RequestReport, RequestRef } from "../../../protocol/request.ts";
import { newId } from "../../ids.ts";
import { Feature, type Shared } from "../feature.ts";
import type { Machine, Socket } from "../machines/bridges.ts";
import type { CommandQueue } from "../commands/queue.ts";
import type { Conversations } from "../conversations/conversations.ts";
import type { Audit } from "../audit/audit.ts";
import type { Actor } from "../policy/access.ts";
import type { Allowance } from "../policy/allowance.ts";
import type { AutoTurns } from "../policy/auto-turns.ts";
import type { DecisionDraft, Policy } from "../policy/policy.ts";
import type { Rights } from "../policy/rights.ts";
import { interpret, type Click, type ClickResult } from "./clicks.ts";
import { tellDialogHolder } from "./suppressed-dialogs.ts";
import { onAbandoned, onOutcome, onTime, stateAfterReport } from "./lifecycle.ts";
import type { Pings } from "./pings.ts";
import {
  decisionOf,
  awaitsPerson,
  approversOf,
  blocks,
  isLive,
  isReminderDue,
  mayBeChosen,
  offeredChoices,
  type Decision,
  type StoredRequest,
  type RequestState,
} from "./state.ts";
import type { RequestStore } from "./store.ts";

const OVERRULED: RequestState = { name: "open", overruled: true };

interface Reported {
  known: StoredRequest | undefined;
  report: RequestReport;
  /** It takes over a provisional card that was still open, so people have been pinged already. */
  wasOpen?: boolean;
}

/** The only code that changes a request. `lifecycle.ts` and `clicks.ts` say what the change is. */
export class Requests extends Feature {
  constructor(
    shared: Shared,
    private readonly store: RequestStore,
    private readonly conversations: Conversations,
    private readonly commands: CommandQueue,
    private readonly policy: Policy,
    private readonly rights: Rights,
    private readonly autoTurns: AutoTurns,
    private readonly audit: Audit,
    private readonly pings: Pings,
  ) {
    super(shared);
  }

  find(machine: Machine, ref: RequestRef): StoredRequest | undefined {
    const conversation = this.conversations.find(machine, ref);
    return conversation && this.store.find(conversation.id, ref.wait);
  }

  /** A bridge reports that its agent waits. False if the project has too many open requests. */
  report(machine: Machine, bridge: string, given: RequestReport): boolean {
    const { known, report, wasOpen } = this.findOrTakeOver(machine, bridge, given);
    const others = known?.bridges.filter((other) => other !== bridge) ?? [];
    let bridges = [...others.slice(-3), bridge];
    // A permission's card shows the branch, and an answer given for one does not hold on another.
    const switched = report.ask.kind === "permission" && known?.report.branch !== report.branch;
    let changed = known?.report.digest !== report.digest || switched;
    const gained =
      offeredChoices(report.ask).length - offeredChoices((known?.report ?? report).ask).length;
    if (known && !changed && gained !== 0) {
      // One bridge can offer more choices than another. The card follows it while it is online.
      const leader = this.route(known)?.peer.bridge ?? bridge;
      if (gained < 0 && others.includes(leader)) return true;
      [changed, bridges] = [true, [bridge]];
    }

    const next: RequestState | undefined = known
      ? stateAfterReport(known.state, changed)
      : { name: "open" };
    const live = known !== undefined && isLive(known.state);
    if (!next && !live) return true;
    if (!live && this.store.liveCount(blocks(report)) >= LIMITS.openRequests) return false;

    const conversation = this.conversations.findOrCreate(machine, bridge, report);
    const hidden = this.conversations.isQuiet(conversation);
    const base = known ?? this.create(machine, report, conversation.id, hidden);
    // No new ping is needed if an open card only gains buttons, passes to the desk or is taken over.
    const unchanged =
      wasOpen ??
      (base.state.name === "open" &&
        (base.report.digest === report.digest || report.ask.kind === "desk"));
    const told = unchanged && !this.pings.isQueued(base);
    if (next && told) this.moveSilently({ ...base, bridges, report }, next);
    else if (next) this.move({ ...base, bridges, report }, next);
    else if (known && !known.bridges.includes(bridge)) this.store.save({ ...known, bridges });
    return true;
  }

  /** A bridge reports what came of a decision, or that the request ended without one. */
  applyOutcome(machine: Machine, bridge: string, frame: OutcomeFrame): void {
    const request = this.find(machine, frame.ref);
    if (request?.report.ask.kind === "review") this.commands.reviewEnded(machine.id);
    const next = request && onOutcome(request.state, frame);
    if (!request || !next) return;
    if (next.name === "accepted") next.by = this.commands.acceptorOf(request);
    // This bridge's copy of the request may be stale, so any other bridge is asked first next time.
    const bridges = request.bridges.toSorted((a, b) => Number(a === bridge) - Number(b === bridge));
    // `dispatch` resends an unauthorized decision as expired, which the bridge reports as lapsed.
    const { state } = request;
    const early = state.name === "decided" && Date.now() < state.decision.expiresAt;
    const lapsed = next.name === "open" && next.cause === "lapsed";
    const overruled = early && lapsed && !this.isAuthorized(request, state.decision);
    this.move({ ...request, bridges }, overruled ? OVERRULED : next);
    if (next.name === "applied") this.passOnReason(request, next.decision);
  }

  private passOnReason(request: StoredRequest, { id, by, choice, reason }: Decision): void {
    const chosen = request.report.ask.choices.find((offered) => offered.id === choice);
    if (!chosen?.reasonFollows || !reason || by.kind !== "person") return;
    const conversation = this.conversations.touch(request.conversation);
    if (conversation) this.commands.addReason(conversation, id, by, reason);
  }

  noteShellResult(machine: Machine, ref: RequestRef, ran: ShellResult): void {
    const request = this.find(machine, ref);
    // Nothing changes an applied request again, so only its card and its audit entry need the result.
    if (request?.state.name === "applied") this.publishCard(this.audit.track({ ...request, ran }));
    else if (request) this.show({ ...request, ran });
  }

  /** A person has used a button, menu or form on a card. The first decision wins. */
  click(click: Click, allowance?: Allowance): ClickResult {
    const { source, user, roles } = click;
    return this.transact(() => {
      const found = this.store.get(click.request);
      if (!found) return { kind: "unknown" };
      // Alarms can run late, so deadlines are checked here too.
      const request = this.applyDeadlines(found);
      const effect = interpret(request, click);
      if (request.clicked === source) return { kind: "taken" };
      if (effect.kind === "reopen" || effect.kind === "decide") {
        this.conversations.markActedOn(request.conversation);
        this.rights.noteRoles(click);
        // Noting the interaction in the request saves a row for spotting its repeat.
        const given = allowance ? { ...allowance, user, source } : request.given;
        const clicked = { ...request, clicked: source, given };
        const by = { kind: "person", user, roles, allowance } as const;
        if (effect.kind === "reopen") this.moveSilently(clicked, effect.state);
        else this.decide(clicked, { ...effect.answer, by });
        return { kind: "taken" };
      }

      if (!this.project.claimInteraction(source)) return { kind: "taken" };
      if (effect.kind === "release") {
        tellDialogHolder(this.bridges, "release", request);
        return { kind: "taken" };
      }
      if (effect.kind === "late") {
        // The person saw an old card, so write the current one again. An open card is also
        // rendered again, since an earlier release may have drawn other buttons.
        if (request.state.name === "open") this.applyPolicy(request);
        this.publisher.resend(request.id);
      }
      return effect;
    });
  }

  /** The request as it stands now. An open one's offers are worked out again. */
  refresh(id: string): StoredRequest | undefined {
    const found = this.store.get(id);
    const request = found && this.applyDeadlines(found);
    return request?.state.name === "open" ? this.applyPolicy(request) : request;
  }

  /** Applies a change of rules, access or auto mode to the open requests and held decisions. */
  reconsider(): void {
    for (const request of this.store.live().map((live) => this.applyDeadlines(live))) {
      const { state } = request;
      if (state.name === "open") this.applyPolicy(request);
      else if (state.name === "decided" && state.delivery === "held") this.dispatch(request);
    }
  }

  /** Sends the decisions that waited for this person's roles to be looked up. */
  recheck(user: string): void {
    for (const request of this.store.live()) {
      const decision = decisionOf(request.state);
      const theirs =
        decision && approversOf(request, decision).some((actor) => actor.user === user);
      if (theirs) this.dispatch(this.applyDeadlines(request));
    }
  }

  /** A card has been posted. Unless it is `whole`, it has no buttons and must be answered at the desk. */
  posted(id: string, whole: boolean): void {
    this.transact(() => {
      const request = this.store.get(id);
      tellDialogHolder(this.bridges, whole ? "posted" : "release", request);
      // Its reminder may have been put off while the card was queued.
      const unscheduled = request && request.reminder === undefined && awaitsPerson(request);
      if (unscheduled) this.store.save(this.pings.schedule(request));
    });
  }

  /** For Stop: ends auto mode for the turn, and takes back the decisions that have not left. */
  cancelHeld(conversation: string, user: string): number {
    this.autoTurns.end(user, conversation);
    const held = this.store
      .liveIn(conversation)
      .filter(({ state }) => state.name === "decided" && state.delivery === "held");
    for (const request of held) this.moveSilently(request, { name: "open", cancelledBy: user });
    return held.length;
  }

  /** Gives cards to the requests that were left to the desk. */
  showHidden(conversation: string): void {
    for (const request of this.store.hiddenIn(conversation))
      this.show({ ...request, hidden: false });
  }

  /** Hands each live request of a machine to the bridge that now serves it. */
  reroute(machine: string): void {
    for (const request of this.liveOn(machine)) this.dispatch(this.applyDeadlines(request));
  }

  abandon(machine: string, cause: Cause, workspace?: string): void {
    for (const request of this.liveOn(machine)) {
      if (workspace !== undefined && request.report.ref.workspace !== workspace) continue;
      this.move(request, onAbandoned(request.state, cause));
      // The folder may be on again already, and its bridge then says that the agent still waits.
      if (cause === "disabled") this.watch(request);
    }
  }

  runDue(): void {
    const due = this.store.due(Date.now());
    for (const request of due) {
      if (request.hidden && blocks(request.report)) {
        this.conversations.endQuiet(request.conversation);
        this.showHidden(request.conversation);
      } else this.dispatch(this.applyDeadlines(request));
    }
    if (!due.some(isReminderDue)) return;
    for (const request of this.pings.remind(this.store.live())) this.store.save(request);
  }

  /**
   * The request that a report is about. With `replaces` it takes over a provisional request, so that
   * one request has one card. A bridge names a request there only if it has not answered it, and
   * never answers it afterwards. So even a decision that has left the relay can be dropped.
   */
  private findOrTakeOver(machine: Machine, bridge: string, report: RequestReport): Reported {
    const known = this.find(machine, report.ref);
    const former = report.replaces && this.find(machine, { ...report.ref, ...report.replaces });
    if (known || !former?.report.provisional) return { known, report };
    const { state, hidden } = former;
    if (!isLive(state) && state.name !== "withdrawn") return { known, report };
    this.store.remove(former.id);
    const { id: conversation } = this.conversations.findOrCreate(machine, bridge, report);
    const inChannel = former.inChannel === true && !hidden;
    return {
      // The old digest stays, so that the report counts as a change and the old buttons stop working.
      known: { ...former, conversation, state: { name: "open" }, inChannel },
      // If a person has answered the provisional card, no rule may answer otherwise in their place.
      report: decisionOf(state) ? { ...report, unverified: true } : report,
      wasOpen: state.name === "open",
    };
  }

  /** An open request gets its answer from the policy, or else a card. */
  private applyPolicy(open: StoredRequest): StoredRequest {
    const conversation = this.conversations.touch(open.conversation);
    if (!conversation || open.report.ask.kind !== "permission")
      return this.show({ ...open, notes: undefined });
    const prompters = this.policy.promptersOf(conversation, open.prompters);
    const request = { ...open, prompters };
    const { notes, automatic, offers } = this.policy.assess(request, conversation, this.mayApprove);
    const untried = request.answered !== request.report.digest;
    if (automatic && untried) return this.decide({ ...request, notes }, automatic);
    return this.show({ ...request, notes: { ...notes, offers: offers() } });
  }

  /** Every decision is made here, whether by a person, a rule or auto mode. */
  private decide(open: StoredRequest, draft: DecisionDraft): StoredRequest {
    const at = Date.now();
    const decision = { ...draft, id: newId(), at, expiresAt: at + LIMITS.decisionMs };
    const state = { name: "decided", decision, delivery: "held" } as const;
    this.pings.retract(open);
    return this.dispatch({ ...open, answered: open.report.digest, state });
  }

  /** Sends the decision, or else a `watch`. Safe to repeat: a bridge applies each decision once. */
  private dispatch(request: StoredRequest): StoredRequest {
    const { state, report } = request;
    if (!isLive(state)) return request;
    if (state.name !== "decided" && state.name !== "unconfirmed") {
      this.watch(request);
      return request;
    }
    const socket = this.route(request);
    const { ref, digest, branch } = report;
    const authorized = this.isAuthorized(request, state.decision);
    const held = state.name === "decided" && state.delivery === "held";
    if (held && !authorized) return this.dispatch(this.move(request, OVERRULED));
    const usable = authorized && Date.now() < state.decision.expiresAt;
    if (socket && usable && !this.rights.ensureFresh(approversOf(request, state.decision))) {
      return this.move(request, held ? { ...state, checking: true } : state);
    }
    const { by: _by, at: _at, ...decision } = state.decision;
    // An unauthorized decision may have arrived already. Sent as expired, it is only reported on.
    const expiresAt = authorized ? decision.expiresAt : 0;
    this.bridges.send(socket, { type: "decision", ref, digest, branch, ...decision, expiresAt });
    if (state.name === "unconfirmed") return request;
    const delivery = socket ? "sent" : held ? "held" : "stalled";
    return this.move(request, { name: "decided", decision: state.decision, delivery });
  }

  private watch(request: StoredRequest): void {
    this.bridges.send(this.route(request), { type: "watch", ref: request.report.ref });
  }

  /** Whether the person, rule or auto mode behind a decision could still make it. */
  private isAuthorized(request: StoredRequest, decision: Decision): boolean {
    const { by, choice, meaning } = decision;
    if (!mayBeChosen(meaning, request.report.ask)) return false;
    if (!approversOf(request, decision).every(this.mayApprove)) return false;
    if (by.kind === "person") return true;
    const conversation = this.conversations.touch(request.conversation);
    const now = conversation && this.policy.assess(request, conversation, this.mayApprove);
    return now?.automatic?.choice === choice && now.automatic.by.kind === by.kind;
  }

  private readonly mayApprove = (actor: Actor): boolean => this.rights.stillHas(actor, "approve");

  private applyDeadlines(request: StoredRequest): StoredRequest {
    const next = onTime(request, Date.now());
    return next ? this.move(request, next) : request;
  }

  private move(from: StoredRequest, state: RequestState): StoredRequest {
    const restarted = state.name === "open" ? { ...from, reminder: undefined } : from;
    const to = this.moveSilently(restarted, state);
    // A rule may have answered a request that opened again, and then nobody is needed.
    if (to.state.name === state.name) this.pings.moved(from, to);
    return to;
  }

  /** Changes the state without a ping, since people know of the change already. */
  private moveSilently(from: StoredRequest, state: RequestState): StoredRequest {
    if (state.name === "open" || state.name !== from.state.name) this.pings.retract(from);
    if (state.name !== "open") return this.show({ ...from, state });
    return this.applyPolicy(this.audit.track({ ...from, state, revision: from.revision + 1 }));
  }

  /** The row, its entry in the audit and its card change together, or not at all. */
  private show(changed: StoredRequest): StoredRequest {
    const request = this.pings.schedule(this.audit.track(changed));
    this.store.save(request);
    this.publishCard(request);
    return request;
  }

  private publishCard(request: StoredRequest): void {
    this.conversations.touch(request.conversation);
    if (request.hidden || request.recorded) return;
    const card = { kind: "card", request, ping: this.policy.approvers() } as const;
    if (request.inChannel) this.publisher.publish(request.id, card);
    else this.conversations.publish(request.conversation, request.id, card);
  }

  private route({ machine, report, bridges }: StoredRequest): Socket | undefined {
    return this.bridges.route(machine, report.ref, bridges);
  }

  private liveOn(machine: string): StoredRequest[] {
    return this.store.live().filter((request) => request.machine.id === machine);
  }

  private create(
    machine: Machine,
    report: RequestReport,
    conversation: string,
    hidden: boolean,
  ): StoredRequest {
    const createdAt = Date.now();
    return {
      id: newId(),
      conversation,
      machine,
      bridges: [],
      report,
      revision: 0,
      state: { name: "open" },
      hidden,
      inChannel: report.provisional,
      createdAt,
      expiresAt: createdAt + (blocks(report) ? LIMITS.requestMs : LIMITS.reviewMs),
    };
  }
}
