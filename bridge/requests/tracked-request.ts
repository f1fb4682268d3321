import { resolve } from "node:path";
import { coalesce } from "../../protocol/coalesce.ts";
import type { DecisionFrame } from "../../protocol/frames.ts";
import { messageOf } from "../../protocol/parse.ts";
import type { Outcome, RequestRef, RequestReport } from "../../protocol/request.ts";
import { requestKey, type PendingRequest, type RequestStatus } from "../agents/adapter.ts";
import type { AgentContext } from "../agents/context.ts";
import { maskText } from "../masking/index.ts";
import type { Claim } from "../state/claims.ts";
import { WorktreeRecords } from "../state/worktrees.ts";
import { Backoff } from "../system/backoff.ts";
import { sha256 } from "../system/crypto.ts";
import { Timer } from "../system/timer.ts";
import { branchOf } from "../workspace/repository.ts";
import { DialogSuppression } from "./dialog-suppression.ts";
import { machineFactsOf } from "./facts.ts";
import { OptionIds } from "./option-ids.ts";
import { notTaken, outcomeOf, unanswered } from "./outcome.ts";
import { digestOf, reportOf } from "./report.ts";

const TURNED_OFF: RequestStatus = { kind: "ended", ending: { kind: "gone", cause: "disabled" } };

/**
 * One request, from when the adapter or the relay first names it until its outcome is reported.
 *
 * Up: `onWaiting` sends the relay a `waiting` frame.
 * Down: `decide` keeps the decision, and `refresh` carries it out. That reads the request, claims
 * the decision, answers the agent, and reads again until the agent shows what came of the answer.
 */
export class TrackedRequest {
  /** Reads the request from the agent again, and acts on what it shows. */
  readonly refresh = coalesce(() => this.refreshNow());
  readonly dialog: DialogSuppression;
  private request: PendingRequest | undefined;
  /** A summary of the last report on this connection, so that the same one is not sent twice. */
  private lastReported: string | undefined;
  private reportedBranch: string | undefined;
  /** The relay holds the request open, and so must hear how it ends. */
  private relayKnows = false;
  private watchedAt = 0;
  private decision: DecisionFrame | undefined;
  private reportedUnconfirmed = false;
  /** An undo has changed files since the last read, and the agent would take that for a rejection. */
  private undone = false;
  private stopped = false;
  private readonly retry = new Timer();
  private readonly backoff = new Backoff(20);
  private readonly optionIds: OptionIds;
  /** Names the request in the log, which must hold nothing that an agent wrote. */
  private readonly label: string;

  constructor(
    private readonly ref: RequestRef,
    private readonly context: AgentContext,
    private readonly onDone: () => void,
  ) {
    this.dialog = new DialogSuppression(context);
    this.optionIds = new OptionIds(context.pairing.digestKey);
    const hash = sha256(requestKey(ref), 6);
    this.label = `${context.workspace.project.name}: request ${hash}`;
  }

  /** Whether a person has something to answer. A review without choices is only there to be read. */
  get needsAnswer(): boolean {
    if (!this.request || !this.context.allowed(this.request)) return false;
    return this.request.ask.kind !== "review" || this.request.ask.choices.length > 0;
  }

  /** The agent waits for this now. Reports it, unless the relay has had the same report. */
  onWaiting(request: PendingRequest): void {
    const { context } = this;
    this.request = request;
    if (!context.allowed(request)) return;
    const digest = this.digestOf(request);
    // The relay ignores reports until its decision has an outcome, so that outcome must go first.
    if (this.reportedUnconfirmed && this.decision && digest !== this.decision.digest) {
      return void this.refresh();
    }
    const branch = this.branchOf(request);
    const summary = [digest, request.title, request.ask.choices.length, branch].join();
    if (summary === this.lastReported) return;
    // The facts cost many reads of the disk, so only a report that is about to be sent gets them.
    const facts = machineFactsOf(request.ask, this.checkout(), context.home);
    const turn = context.runningTurn(request.conversation);
    if (!context.send({ type: "waiting", ...this.reportOf(request), facts, turn })) return;
    context.log.info(`${this.label}: waiting, sent to the relay.`);
    this.lastReported = summary;
    this.reportedBranch = branch;
    this.relayKnows = true;
  }

  /** Reports the request again if its card names a branch that the checkout has left. */
  checkBranch(): void {
    const { request } = this;
    if (request?.ask.kind !== "permission" || !this.lastReported || this.decision) return;
    if (this.context.allowed(request) && this.branchOf(request) !== this.reportedBranch) {
      void this.refresh();
    }
  }

  /** Reads a review again, since its card may show edits that are gone. */
  onUndo(): void {
    if (this.request?.ask.kind !== "review" || this.decision) return;
    this.undone = true;
    void this.refresh();
  }

  /** Reports from a fresh read and never from memory, so that the relay hears nothing stale. */
  reportAgain(): void {
    this.lastReported = undefined;
    void this.refresh();
  }

  /** The relay holds the request open, and asks to hear how it ends. */
  watch(): void {
    this.relayKnows = true;
    this.watchedAt = this.context.timing.now();
    this.reportAgain();
  }

  /** The relay repeats a decision until it has an outcome. The claim makes a repeat harmless. */
  decide(decision: DecisionFrame): void {
    const repeated = decision.id === this.decision?.id;
    if (!repeated) this.decision = decision;
    this.reportedUnconfirmed = false;
    this.backoff.reset();
    if (repeated) void this.refresh();
    else this.watch();
  }

  stop(): void {
    this.stopped = true;
    this.retry.stop();
    this.dialog.forget();
  }

  private async refreshNow(): Promise<void> {
    if (this.stopped) return;
    this.retry.clear();
    try {
      const { decision } = this;
      if (decision) await this.carryOut(decision);
      else this.reportStatus(await this.read());
    } catch (error) {
      if (this.stopped) return;
      this.context.log.warn(`${this.label}: ${messageOf(error)}`);
      this.retryLater();
    }
  }

  private reportStatus(status: RequestStatus): void {
    // A decision that arrived during the read has queued a refresh of its own.
    if (this.decision) return;
    if (status.kind === "unreadable") return this.retryLater();
    const { undone } = this;
    this.undone = false;
    if (status.kind === "waiting") return this.onWaiting(status.request);
    // If this bridge never saw the request, its copy of the conversation may be stale. The bridge
    // that did see it gets time to report first.
    const doubtful = status.ending.kind === "gone" && !this.request;
    if (doubtful && this.watchedWithin(this.context.timing.doubtMs)) return this.retryLater(1000);
    const ending = undone ? ({ kind: "gone", cause: "undone" } as const) : status.ending;
    if (this.relayKnows) this.reportOutcome(unanswered(ending));
    this.finish(status);
  }

  /** Runs again and again for one decision, until its outcome is known. Only one run answers. */
  private async carryOut(decision: DecisionFrame): Promise<void> {
    const { claims, timing } = this.context;
    const claimed = claims.read(decision.id) || (await this.claimAndAnswer(decision));
    if (!claimed) return this.retryLater(1000);

    const status = this.optionIds.forOutcome(await this.read());
    const claim = claims.read(decision.id);
    if (!claim) throw new Error("its claim has gone from the disk");
    const overdue = timing.now() - claim.at > timing.confirmMs;
    const soon = timing.now() - (claim.calledAt ?? claim.at) <= timing.confirmMs;
    const digest = status.kind === "waiting" ? this.digestOf(status.request) : undefined;
    const outcome =
      claim.outcome ??
      outcomeOf({ decision, delivery: claim.delivery, status, digest, overdue, soon });
    if (outcome.result === "unconfirmed" && !claim.outcome) {
      if (!overdue) return this.retryLater(250);
      if (outcome.waiting) {
        // The decision is kept, since proof may still come: the adapter says when the request ends.
        if (!this.reportedUnconfirmed) this.reportOutcome(outcome, decision);
        this.reportedUnconfirmed = true;
        return status.kind === "unreadable" ? this.retryLater() : undefined;
      }
    }

    this.reportOutcome(outcome, decision);
    if (!claim.outcome) claims.update(decision.id, { ...claim, outcome });
    if (this.decision !== decision) return;
    this.decision = undefined;
    // The relay ignored any report that was sent while its decision was out.
    this.lastReported = undefined;
    if (outcome.waiting) this.reportStatus(status);
    else this.finish(status);
  }

  /**
   * The only place where the agent is answered: after a fresh read, and under a claim on disk.
   * False, with nothing claimed, if the agent cannot be read just now and is worth trying again.
   */
  private async claimAndAnswer(decision: DecisionFrame): Promise<boolean> {
    const { claims, timing, adapter } = this.context;
    const status = await this.read();
    const refusal = this.refusalOf(decision, status);
    const temporary = refusal?.cause === "unreachable" && !("damaged" in status);
    if (temporary && (!adapter().health().ready || this.watchedWithin(timing.patienceMs))) {
      return false;
    }

    const claim: Claim = { at: timing.now(), delivery: { kind: "unknown" }, outcome: refusal };
    // A refusal is claimed too, so that no other bridge can still act on the same decision.
    if (claims.take(decision.id, claim) && !refusal && status.kind === "waiting") {
      const answers = this.optionIds.forAgent(decision.answers, status.request.ask);
      const delivery = await status.answer({ ...decision, answers });
      const stored =
        delivery.kind === "refused" ? { ...delivery, detail: maskText(delivery.detail) } : delivery;
      claims.update(decision.id, { at: timing.now(), calledAt: claim.at, delivery: stored });
    }
    return true;
  }

  /** The outcome of a decision that must not reach the agent. Undefined if it may. */
  private refusalOf(decision: DecisionFrame, status: RequestStatus): Outcome | undefined {
    if (status.kind === "ended") return unanswered(status.ending);
    if (this.context.relayNow() >= decision.expiresAt) return notTaken("lapsed");
    if (status.kind === "unreadable") return notTaken("unreachable", status.detail);
    const report = this.reportOf(status.request);
    const offered = report.ask.choices.some(
      ({ id, meaning }) => id === decision.choice && meaning === decision.meaning,
    );
    const switched = report.ask.kind === "permission" && report.branch !== decision.branch;
    const same = report.digest === decision.digest && !switched;
    return offered && same ? undefined : notTaken("changed");
  }

  private async read(): Promise<RequestStatus> {
    const status = await this.context.adapter().readRequest(this.ref);
    if (this.stopped) throw new Error("the bridge has stopped");
    if (status.kind !== "waiting") return status;
    this.request = status.request;
    return this.context.allowed(status.request) ? status : TURNED_OFF;
  }

  private reportOutcome(outcome: Outcome, decision?: DecisionFrame): void {
    const answer = decision ? ` ${decision.meaning},` : "";
    const cause = outcome.cause ? ` (${outcome.cause})` : "";
    this.context.log.info(`${this.label}:${answer} ${outcome.result}${cause}.`);
    this.context.record({ type: "outcome", ref: this.ref, outcome, decision: decision?.id });
  }

  /** A request in a folder that is off stays tracked, to be reported if the folder is enabled. */
  private finish(status: RequestStatus): void {
    this.relayKnows = false;
    this.lastReported = undefined;
    if (status === TURNED_OFF) return;
    this.stop();
    this.onDone();
  }

  private reportOf(request: PendingRequest): RequestReport {
    const { agentName, pairing } = this.context;
    const place = { agentName, branch: this.branchOf(request) };
    return reportOf(this.ref, request, pairing.digestKey, place);
  }

  private checkout(): string {
    const { home, workspace } = this.context;
    return new WorktreeRecords(home).folderOf({ ...this.ref, workspace: workspace.folder });
  }

  private branchOf({ ask }: PendingRequest): string | undefined {
    const checkout = this.checkout();
    // Reading another computer's share would send it this user's Windows credentials.
    const onShare = /^[\\/]{2}/.test(ask.folder);
    return branchOf(checkout, onShare ? checkout : resolve(checkout, ask.folder));
  }

  private digestOf(request: PendingRequest): string {
    return digestOf(this.ref, request, this.context.pairing.digestKey);
  }

  private watchedWithin(ms: number): boolean {
    return this.context.timing.now() - this.watchedAt < ms;
  }

  private retryLater(maxMs = this.context.timing.maxRetryMs): void {
    this.retry.set(this.backoff.next(maxMs), () => void this.refresh());
  }
}
