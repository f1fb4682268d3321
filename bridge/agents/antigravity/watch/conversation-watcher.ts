import { randomUUID } from "node:crypto";
import { coalesce } from "../../../../protocol/coalesce.ts";
import { messageOf } from "../../../../protocol/parse.ts";
import { Backoff } from "../../../system/backoff.ts";
import { Timer } from "../../../system/timer.ts";
import type { ConversationSource } from "../../adapter.ts";
import { StepRequests } from "../requests/step-requests.ts";
import type { Rpc } from "../rpc/client.ts";
import {
  isRunningStatus,
  isUnfinished,
  StateUpdate,
  type Step,
  type Summary,
} from "../rpc/schemas.ts";
import { Subscription } from "../rpc/subscription.ts";
import { isReported } from "../steps/facts.ts";
import { readPageOrGap } from "../steps/read.ts";
import { brainFolders } from "../turns/artifacts.ts";
import { TurnFollower } from "../turns/follower.ts";
import type { TurnId, TurnRequestId } from "../turns/turn-id.ts";
import type { AntigravityContext } from "./language-server.ts";
import { ToolCalls } from "./tool-calls.ts";

export interface ConversationContext extends Omit<AntigravityContext, "cursors"> {
  rpc: Rpc;
  /** A subagent has none, since its turns are not reported. */
  cursors: AntigravityContext["cursors"] | undefined;
  /** Lists the server's conversations again. */
  refresh(): Promise<void>;
  /** A turn has ended, and may have left this plan or review. */
  onTurnRequest(conversation: string, id: TurnRequestId): void;
  onRead(worked: boolean): void;
  /** The conversation's subagents, at any depth. */
  subagents(): ConversationWatcher[];
  /** For a subagent: the conversation whose thread and turn it belongs to. */
  root?: { id: string; title(): string; find(): ConversationWatcher | undefined };
}

/** The first scan reads the current turn, and at least this many steps. */
const FIRST_STEPS = 200;
/** A poll goes back this far. Only every tenth also reads the unfinished steps before that. */
const RECENT_STEPS = 50;

const UNREADABLE_STEP =
  "A step of a running conversation cannot be read, so a request may be waiting at the desk.";

/**
 * Decides when to read one conversation's steps, and from where.
 *
 * Steps change in place, and a read takes only a first index. So the list of conversations and the
 * stream, whose steps lack details, only say where to read: they lower `dirtyFrom`. A scan reads
 * from there, and hands each step to `toolCalls`, `follower` and `requests`, which make the events
 * and cards. While no stream is live, a timer starts the scans.
 */
export class ConversationWatcher {
  problem: string | undefined;
  readonly follower: TurnFollower;
  readonly requests: StepRequests;
  readonly toolCalls: ToolCalls;
  private readonly scan = coalesce(() => this.scanNow());
  private readonly timer = new Timer();
  private readonly growingTimer = new Timer();
  private growingDue = false;
  private readonly backoff = new Backoff(250);
  private stream: Subscription<StateUpdate> | undefined;
  private streamRunning = false;
  private streamLength = 0;
  private readonly unfinished = new Set<number>();
  /** Old unfinished steps, such as a background command, to read without all that came after. */
  private readonly farBack = new Set<number>();
  /** The first index that has not been read. */
  private end: number;
  /** The lowest index that may have changed since it was read, or Infinity. */
  private dirtyFrom = Infinity;
  private polls = 0;
  private wasBusy = false;
  private stopped = false;

  constructor(
    readonly id: string,
    public summary: Summary,
    public folders: string[],
    private readonly context: ConversationContext,
  ) {
    const { lastUserInputStepIndex, stepCount } = summary;
    this.end = Math.max(0, Math.min(lastUserInputStepIndex, stepCount - FIRST_STEPS));
    this.requests = new StepRequests(this, context);
    this.toolCalls = new ToolCalls(this, context);
    this.follower = new TurnFollower(this, context);
    this.update(summary, folders);
    const { readFrom } = this.follower;
    if (readFrom < stepCount) {
      this.end = summary.running ? Math.min(this.end, readFrom) : readFrom;
      this.scanUnfinished();
    }
  }

  get source(): ConversationSource {
    const { root } = this.context;
    const title = root?.title() ?? this.summary.title;
    const conversation = root?.id ?? this.id;
    const artifactFolders = brainFolders(this.context.home, conversation);
    return { conversation, title, folders: this.folders, artifactFolders };
  }

  get subagents(): ConversationWatcher[] {
    return this.context.subagents();
  }

  /** This conversation or a subagent is in a turn. A background command alone does not count. */
  get busy(): boolean {
    const own = isRunningStatus(this.summary.status) || this.streamRunning;
    return own || this.subagents.some(({ busy }) => busy);
  }

  /** True if the list or the stream says so: either can lag, and a wrong "idle" loses a request. */
  get running(): boolean {
    return this.summary.running || this.streamRunning;
  }

  update(summary: Summary, folders: string[]): void {
    const before = this.summary;
    this.summary = summary;
    this.folders = folders;
    // A new turn may follow an undo, and so reuse indices that were read already.
    const prompted = summary.lastUserInputTime !== before.lastUserInputTime;
    const newTurn =
      prompted || summary.running !== before.running || summary.stepCount < before.stepCount;
    if (prompted || (newTurn && !this.stream?.live)) this.markDirty(summary.lastUserInputStepIndex);
    // A whole turn, or a review at the desk, can come and go between two listings.
    const moved = !this.busy && (newTurn || summary.stepCount !== before.stepCount);
    let changed =
      prompted || moved || summary.status !== before.status || summary.running !== before.running;
    changed ||= summary.title !== before.title && this.stream !== undefined;
    // A review at the desk can mark an old step and add none.
    if (summary.lastModifiedTime !== before.lastModifiedTime && !this.busy) this.recheck();
    for (const { stepIndex } of summary.waitingSteps) {
      if (this.requests.waiting.has(stepIndex)) continue;
      this.markDirty(stepIndex);
      changed ||= !before.waitingSteps.some((listed) => listed.stepIndex === stepIndex);
    }
    if (summary.running && !this.stream) {
      this.subscribe();
      changed = true;
    }
    if (changed) this.scanUnfinished();
  }

  /** Polling is slow while the agent only waits, but its next request often follows at once. */
  answered(): void {
    if (!this.stream?.live) this.scanUnfinished();
  }

  resume(turn: TurnId): void {
    // A failed read is dropped, because the relay asks again.
    this.follower.resume(turn).then(
      () => this.follower.inTurn && !this.busy && this.scanUnfinished(),
      () => {},
    );
  }

  stop(): void {
    this.stopped = true;
    for (const part of [this.timer, this.growingTimer, this.follower]) part.stop();
    this.stream?.stop();
  }

  /** Stops, and reports its open requests as missing. */
  abandon(): void {
    this.stop();
    this.requests.abandon();
    this.context.root?.find()?.scanUnfinished();
    for (const wait of this.follower.openRequests)
      this.context.onMissing({ conversation: this.id, wait });
  }

  private subscribe(): void {
    this.stream = new Subscription({
      rpc: this.context.rpc,
      method: "StreamAgentStateUpdates",
      request: { conversationId: this.id, subscriberId: randomUUID() },
      message: StateUpdate,
      onMessage: (message) => this.onStream(message),
      onChange: () => {
        if (!this.stream?.live) {
          [this.streamRunning, this.streamLength] = [false, 0];
          this.requests.streamLost();
        }
        this.scanUnfinished();
      },
    });
  }

  private onStream({ update }: StateUpdate): void {
    const { indices, steps, totalLength } = update.mainTrajectoryUpdate.stepsUpdate;
    const wasRunning = this.streamRunning;
    if (update.status !== "") this.streamRunning = isRunningStatus(update.status);
    this.streamLength = totalLength ?? this.streamLength;
    if (totalLength !== undefined && totalLength < this.end) this.markDirty(totalLength);
    for (const [position, index] of indices.entries()) {
      const step = steps[position];
      if (!step || this.requests.takeStreamed(index, step)) this.markDirty(index);
      if (step && "codeAction" in step && !this.follower.wants(index)) this.recheck();
      // A finished step is read only if there is something to report of it.
      if (step && this.follower.wants(index)) {
        if (isUnfinished(step)) this.scanSoon();
        else if (isReported(step) || this.unfinished.has(index)) this.markDirty(index);
        // A streamed step may lack its tool's arguments.
        else if (this.context.wantsTools?.()) this.markDirty(index);
      }
      this.track(index, step);
      if (index === this.end) this.end += 1;
    }
    // A subtrajectory's changes are streamed apart from the step that holds it, so read that step.
    const nested = { ...update.subtrajectoryUpdates, ...update.stepScopedSubtrajectoryUpdates };
    if (Object.keys(nested).length > 0) this.scanSoon();
    if (this.streamRunning !== wasRunning) this.scanUnfinished();
    else if (this.dirtyFrom !== Infinity) void this.scan();
  }

  private recheck(): void {
    (this.context.root?.find() ?? this).follower.recheck();
  }

  private markDirty(index: number): void {
    this.dirtyFrom = Math.min(this.dirtyFrom, index);
  }

  /** Scans after a delay, since a growing reply changes far more often than progress is shown. */
  private scanSoon(): void {
    if (this.growingDue) return;
    this.growingDue = true;
    this.growingTimer.set(this.context.pace.growingMs, () => {
      this.growingDue = false;
      this.scanUnfinished(this.end - RECENT_STEPS);
    });
  }

  private scanUnfinished(since = 0): void {
    for (const index of this.unfinished) {
      if (index >= this.end - RECENT_STEPS) this.markDirty(index);
      else if (index >= since) this.farBack.add(index);
    }
    for (const index of this.requests.waiting.keys()) this.markDirty(index);
    if (since === 0) for (const index of this.requests.unreadable) this.markDirty(index);
    this.markDirty(this.end);
    void this.scan();
  }

  private async scanNow(): Promise<void> {
    const from = this.dirtyFrom;
    if (this.stopped || from === Infinity) return;
    this.dirtyFrom = Infinity;
    this.timer.clear();
    try {
      const idleAt = this.busy ? -1 : this.summary.stepCount;
      await this.readFarBack(from);
      await this.read(from);
      if (this.stopped) return;
      // A turn ends only if the agent was idle before this read, and no step is left to read.
      this.follower.afterScan(!this.busy && this.end <= idleAt && this.dirtyFrom === Infinity);
      if (this.busy !== this.wasBusy) this.context.root?.find()?.scanUnfinished();
      this.wasBusy = this.busy;
      this.backoff.reset();
      this.scheduleScan();
      this.context.onRead(true);
    } catch (error) {
      this.problem = `A conversation could not be read: ${messageOf(error)}`;
      this.markDirty(from);
      this.timer.set(this.backoff.next(this.context.pace.safetyMs), () => this.scanUnfinished());
      this.context.onRead(false);
    }
  }

  private async readFarBack(from: number): Promise<void> {
    for (const index of this.farBack) {
      this.farBack.delete(index);
      if (index >= from) continue;
      const page = await readPageOrGap(this.context.rpc, this.id, index);
      await this.toolCalls.reportBefore(page.slice(0, 1));
      if (this.stopped || page.length === 0) continue;
      this.take(index, page[0]);
    }
  }

  private async read(from: number): Promise<void> {
    let index = from;
    let lastIsUnreadable: boolean | undefined;
    for (;;) {
      const page = await readPageOrGap(this.context.rpc, this.id, index);
      await this.toolCalls.reportBefore(page);
      if (this.stopped) return;
      for (const step of page) {
        this.take(index, step);
        lastIsUnreadable = step === undefined;
        index += 1;
      }
      const known = Math.max(this.summary.stepCount, this.streamLength);
      // Stopping at the known count saves a call, and the next scan finds any later step.
      if (page.length === 0 || (!lastIsUnreadable && index === known)) break;
    }
    // Forget the steps past the end, which an undo has removed.
    if (this.dirtyFrom >= index) {
      const { waiting, unreadable } = this.requests;
      for (const later of [...waiting.keys(), ...this.unfinished, ...unreadable]) {
        if (later < index) continue;
        this.unfinished.delete(later);
        this.requests.drop(later);
      }
    }
    this.end = index;
    if (!this.running) this.requests.unreadable.clear();
    this.problem = this.requests.unreadable.size > 0 ? UNREADABLE_STEP : undefined;
  }

  private take(index: number, step: Step | undefined): void {
    this.follower.take(index, step);
    this.track(index, step);
    this.requests.take(index, step);
  }

  private track(index: number, step: Step | undefined): void {
    if (step && isUnfinished(step)) this.unfinished.add(index);
    else this.unfinished.delete(index);
  }

  private scheduleScan(): void {
    const { pace } = this.context;
    if (!this.running) {
      this.timer.set(pace.lingerMs, () => {
        this.stream?.stop();
        this.stream = undefined;
      });
    } else if (this.stream?.live) {
      this.timer.set(pace.safetyMs, () => this.scanUnfinished());
    } else {
      const waiting = this.requests.waiting.size;
      const onlyWaits = waiting > 0 && waiting === this.unfinished.size;
      const delayMs = onlyWaits ? pace.waitingStepsMs : pace.stepsMs;
      this.polls += 1;
      const since = this.polls % 10 === 0 ? 0 : this.end - RECENT_STEPS;
      this.timer.set(delayMs, () => this.scanUnfinished(since));
    }
  }
}
