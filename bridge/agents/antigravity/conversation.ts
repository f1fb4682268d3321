import { randomUUID } from "node:crypto";
import { messageOf } from "../../../protocol/parse.ts";
import { Backoff } from "../../backoff.ts";
import { coalesce } from "../../coalesce.ts";
import { Timer } from "../../timer.ts";
import type { AdapterContext, Source, Wait } from "../adapter.ts";
import { deskPrompt, promptOf, type Prompt } from "./prompt.ts";
import type { Streamed } from "./rpc.ts";
import { readPageOrGap } from "./steps.ts";
import { Subscription } from "./subscription.ts";
import { Follower, type FollowerContext } from "./turns/follower.ts";
import { isTold } from "./turns/notes.ts";
import type { TurnId } from "./turns/turn-id.ts";
import { formatWaitId, stepWaitOf, type StepWait } from "./wait-id.ts";
import {
  BLANK_STEP,
  WAITING,
  isRunning,
  isUnfinished,
  isWaiting,
  StateUpdate,
  type Step,
  type Summary,
} from "./wire.ts";

export interface ConversationContext
  extends Pick<AdapterContext, "folder" | "onWaiting">, FollowerContext {
  missingStreams: Set<Streamed>;
  /** A read ended, well or badly. */
  onRead(worked: boolean): void;
}

/** First contact reads the current turn, and at least this many steps. */
const FIRST_STEPS = 200;
/** A quick poll goes back this far. A background command further back is left to every tenth. */
const RECENT_STEPS = 50;

const HIDDEN =
  "A step of a running conversation cannot be read, so a request may be waiting at the desk.";

/**
 * Reads one conversation's steps, and finds those that wait. A stream only says where to look: its
 * steps are slimmer than a read's, and a card must be built from the account that is checked later.
 */
export class Conversation {
  problem: string | undefined;
  readonly follower: Follower;
  /** The stream's copy of each step that has waited, for when reads fail. */
  private readonly hints = new Map<number, Step>();
  private readonly scan = coalesce(() => this.scanNow());
  private readonly timer = new Timer();
  private readonly growing = new Timer();
  private growingDue = false;
  private readonly backoff = new Backoff(250);
  private stream: Subscription<StateUpdate> | undefined;
  private streamRunning = false;
  private streamLength = 0;
  /** The wait last seen at each index. */
  readonly seen = new Map<number, Wait>();
  private readonly unfinished = new Set<number>();
  /** Unfinished steps far back that are due a look, each without all that came after it. */
  private readonly behind = new Set<number>();
  /** Steps that could not be read, and that the agent may be waiting on. */
  private readonly gaps = new Set<number>();
  /** The first index that has not been read. */
  private end: number;
  /** Where the next scan must start, at the latest. */
  private from = Infinity;
  private polls = 0;
  private stopped = false;

  constructor(
    readonly id: string,
    public summary: Summary,
    public folders: string[],
    private readonly context: ConversationContext,
  ) {
    const { lastUserInputStepIndex, stepCount } = summary;
    this.end = Math.max(0, Math.min(lastUserInputStepIndex, stepCount - FIRST_STEPS));
    this.follower = new Follower(this, context);
    this.update(summary, folders);
    if (!summary.running && this.follower.from < stepCount) {
      this.end = this.follower.from;
      this.scanAll();
    }
  }

  get source(): Source {
    return { conversation: this.id, title: this.summary.title, folders: this.folders };
  }

  /** In a turn, rather than only running something in the background. */
  get busy(): boolean {
    return isRunning(this.summary.status) || this.streamRunning;
  }

  /** Either account may lag, and a request is lost only if we wrongly take it for idle. */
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
    if (prompted || (newTurn && !this.stream?.live)) this.mark(summary.lastUserInputStepIndex);
    // A whole turn, or a review at the desk, can come and go between two listings.
    const moved = !this.busy && (newTurn || summary.stepCount !== before.stepCount);
    let news =
      prompted || moved || summary.status !== before.status || summary.running !== before.running;
    news ||= summary.title !== before.title && this.stream !== undefined;
    for (const { stepIndex } of summary.waitingSteps) {
      if (this.seen.has(stepIndex)) continue;
      this.mark(stepIndex);
      news ||= !before.waitingSteps.some((listed) => listed.stepIndex === stepIndex);
    }
    if (summary.running && !this.stream) {
      this.subscribe();
      news = true;
    }
    if (news) this.scanAll();
  }

  /** One that only waits is polled slowly, and its next wait often follows an answer at once. */
  answered(): void {
    if (!this.stream?.live) this.scanAll();
  }

  resume(turn: TurnId): void {
    // If it cannot be read now, the relay asks again.
    this.follower.resume(turn).then(
      () => this.follower.inTurn && !this.busy && this.scanAll(),
      () => {},
    );
  }

  waitOf(wait: StepWait, { ask }: Prompt): Wait {
    return { ...this.source, wait: formatWaitId(wait), ask };
  }

  /** What is known of a step that cannot be read. */
  hintAt(index: number): Step | undefined {
    const listed = this.summary.waitingSteps.find(({ stepIndex }) => stepIndex === index);
    return this.hints.get(index) ?? (listed && { ...(listed.step ?? BLANK_STEP), status: WAITING });
  }

  stop(): void {
    this.stopped = true;
    for (const part of [this.timer, this.growing, this.follower]) part.stop();
    this.stream?.stop();
  }

  /** Stops, and has its waits looked into. */
  abandon(): void {
    this.stop();
    for (const index of this.seen.keys()) this.see(index, undefined);
    for (const wait of this.follower.standing)
      this.context.onMissing({ conversation: this.id, wait });
  }

  private subscribe(): void {
    this.stream = new Subscription({
      rpc: this.context.rpc,
      method: "StreamAgentStateUpdates",
      request: { conversationId: this.id, subscriberId: randomUUID() },
      message: StateUpdate,
      missing: this.context.missingStreams,
      onMessage: (message) => this.onStream(message),
      onChange: () => {
        if (!this.stream?.live) {
          [this.streamRunning, this.streamLength] = [false, 0];
          for (const [index, hint] of this.hints) if (isWaiting(hint)) this.hints.delete(index);
        }
        this.scanAll();
      },
    });
  }

  private onStream({ update }: StateUpdate): void {
    const { indices, steps, totalLength } = update.mainTrajectoryUpdate.stepsUpdate;
    const wasRunning = this.streamRunning;
    if (update.status !== "") this.streamRunning = isRunning(update.status);
    this.streamLength = totalLength ?? this.streamLength;
    if (totalLength !== undefined && totalLength < this.end) this.mark(totalLength);
    for (const [position, index] of indices.entries()) {
      const step = steps[position];
      const matters = isWaiting(step) || this.seen.has(index) || this.hints.has(index);
      if (step && matters) this.hints.set(index, step);
      if (!step || matters) this.mark(index);
      // Of what the stream shows to be finished, only what is told needs reading.
      if (step && this.follower.wants(index)) {
        if (isUnfinished(step)) this.scanSoon();
        else if (isTold(step) || this.unfinished.has(index)) this.mark(index);
      }
      if (step && isUnfinished(step)) this.unfinished.add(index);
      else this.unfinished.delete(index);
      if (index === this.end) this.end += 1;
    }
    if (this.streamRunning !== wasRunning) this.scanAll();
    else if (this.from !== Infinity) void this.scan();
  }

  private mark(index: number): void {
    this.from = Math.min(this.from, index);
  }

  /** A growing reply changes many times a second, and progress shows far fewer. */
  private scanSoon(): void {
    if (this.growingDue) return;
    this.growingDue = true;
    this.growing.set(this.context.pace.growingMs, () => {
      this.growingDue = false;
      this.scanAll(this.end - RECENT_STEPS);
    });
  }

  private scanAll(since = 0): void {
    for (const index of this.unfinished) {
      if (index >= this.end - RECENT_STEPS) this.mark(index);
      else if (index >= since) this.behind.add(index);
    }
    for (const index of this.seen.keys()) this.mark(index);
    if (since === 0) for (const index of this.gaps) this.mark(index);
    this.mark(this.end);
    void this.scan();
  }

  private async scanNow(): Promise<void> {
    const { from } = this;
    if (this.stopped || from === Infinity) return;
    this.from = Infinity;
    this.timer.clear();
    try {
      const idleAt = this.busy ? -1 : this.summary.stepCount;
      await this.readBehind(from);
      await this.read(from);
      if (this.stopped) return;
      // The status must be no older than the steps, and no step may be left to read.
      this.follower.settle(!this.busy && this.end <= idleAt && this.from === Infinity);
      this.backoff.reset();
      this.plan();
      this.context.onRead(true);
    } catch (error) {
      this.problem = `A conversation could not be read: ${messageOf(error)}`;
      this.mark(from);
      this.timer.set(this.backoff.next(this.context.pace.safetyMs), () => this.scanAll());
      this.context.onRead(false);
    }
  }

  private async readBehind(from: number): Promise<void> {
    for (const index of this.behind) {
      this.behind.delete(index);
      if (index >= from) continue;
      const page = await readPageOrGap(this.context.rpc, this.id, index);
      if (this.stopped || page.length === 0) continue;
      this.follower.take(index, page[0]);
      this.take(index, page[0]);
    }
  }

  private async read(from: number): Promise<void> {
    let index = from;
    let lastIsUnreadable: boolean | undefined;
    for (;;) {
      const page = await readPageOrGap(this.context.rpc, this.id, index);
      if (this.stopped) return;
      for (const step of page) {
        this.follower.take(index, step);
        this.take(index, step);
        lastIsUnreadable = step === undefined;
        index += 1;
      }
      const known = Math.max(this.summary.stepCount, this.streamLength);
      // Only an empty page proves the end, but the next poll or frame goes on from a known count.
      if (page.length === 0 || (!lastIsUnreadable && index === known)) break;
    }
    if (this.from >= index) {
      const past = [...this.seen.keys(), ...this.unfinished, ...this.gaps].filter(
        (known) => known >= index,
      );
      for (const later of past) this.take(later, undefined, false);
    }
    this.end = index;
    if (!this.running) this.gaps.clear();
    this.problem = this.gaps.size > 0 ? HIDDEN : undefined;
  }

  private take(index: number, step: Step | undefined, exists = true): void {
    const { trajectoryId } = this.summary;
    const { folder } = this.context;
    if (step && isUnfinished(step)) this.unfinished.add(index);
    else this.unfinished.delete(index);
    if (!exists || (step && !isUnfinished(step))) this.hints.delete(index);

    if (step || !exists) this.gaps.delete(index);
    else this.gaps.add(index);
    // The model is asked again only once the steps before have stopped waiting.
    if (step && "plannerResponse" in step) {
      for (const gap of this.gaps) if (gap < index) this.gaps.delete(gap);
    }

    const hint = step || !exists ? undefined : this.hintAt(index);
    if (this.running && isWaiting(step)) {
      const wait = stepWaitOf(trajectoryId, index, step);
      this.see(index, this.waitOf(wait, promptOf(step, wait, folder)));
    } else if (this.running && isWaiting(hint)) {
      // A card made while the step could still be read says more than this one would.
      if (this.seen.has(index)) return;
      const prompt = deskPrompt(folder, "", "The step is too large or damaged to be read.");
      this.see(index, this.waitOf(stepWaitOf(trajectoryId, index, hint), prompt));
    } else {
      this.see(index, undefined);
    }
  }

  private see(index: number, wait: Wait | undefined): void {
    const before = this.seen.get(index)?.wait;
    if (wait) this.seen.set(index, wait);
    else this.seen.delete(index);
    if (before !== undefined && before !== wait?.wait) {
      this.context.onMissing({ conversation: this.id, wait: before });
    }
    if (wait) this.context.onWaiting(wait);
  }

  private plan(): void {
    const { pace } = this.context;
    if (!this.running) {
      this.timer.set(pace.lingerMs, () => {
        this.stream?.stop();
        this.stream = undefined;
      });
    } else if (this.stream?.live) {
      this.timer.set(pace.safetyMs, () => this.scanAll());
    } else {
      const onlyWaits = this.seen.size > 0 && this.seen.size === this.unfinished.size;
      this.polls += 1;
      const since = this.polls % 10 === 0 ? 0 : this.end - RECENT_STEPS;
      this.timer.set(onlyWaits ? pace.waitingStepsMs : pace.stepsMs, () => this.scanAll(since));
    }
  }
}
