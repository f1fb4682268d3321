import { randomUUID } from "node:crypto";
import { setTimeout as pause } from "node:timers/promises";
import { slashWordOf } from "../../../../protocol/agent-controls.ts";
import type { TurnFailure, TurnEnd } from "../../../../protocol/conversation.ts";
import { SECOND_MS } from "../../../../protocol/limits.ts";
import { messageOf } from "../../../../protocol/parse.ts";
import { readProcess } from "../../../system/process-table/index.ts";
import { Timer } from "../../../system/timer.ts";
import type { ConversationSource } from "../../adapter.ts";
import type { TerminalContext } from "../profile.ts";
import type { SessionLinks } from "../sessions/links.ts";
import { warnDesk } from "./desk-warning.ts";
import {
  textDigest,
  titleOf,
  type TerminalRecords,
  type TerminalRecord,
  type TerminalTurn,
} from "./records.ts";
import type { HookCall } from "./socket/hook-call.ts";
import type { SessionState, HookProfile, HookSignal, ReplyPart } from "./profile.ts";
import { Replies, withoutSpaces } from "./replies.ts";
import type { MissedCalls } from "./socket/missed.ts";
import { SessionRequests } from "./session-requests.ts";

export interface HookSessionContext extends TerminalContext {
  hooks: HookProfile;
  records: TerminalRecords;
  missed: MissedCalls;
  links: SessionLinks;
}

const REQUEST_POLL_MS = 250;
const TURN_POLL_MS = SECOND_MS;
/** A hook that says how the turn ended may come just after the agent shows as idle. */
const LAST_HOOK_MS = 1.5 * SECOND_MS;
const HOLD_FOR_PROMPT_MS = 3 * SECOND_MS;
const GAP =
  "⚠️ Part of this conversation is missing here: it went on at the desk while no bridge was listening.";

/** One conversation in a terminal. Its turns are worked out from its hooks and the agent's files. */
export class HookSession {
  readonly requests: SessionRequests;
  /** The hook at the end of a turn, while it waits for a queued prompt. */
  heldHook: HookCall | undefined;
  /** A prompt that we sent: as the agent gets it, and as the relay knows it. */
  sentPrompt: { sent: string; prompt: string } | undefined;
  /** The turn that is to stop at its next tool. */
  stoppingTurn: string | undefined;
  private readonly replies = new Replies();
  private queue: Promise<unknown> = Promise.resolve();
  private readonly timer = new Timer();
  private readonly trackedSince = Date.now();

  constructor(
    readonly context: HookSessionContext,
    private cached: TerminalRecord,
  ) {
    this.requests = new SessionRequests(context, this);
  }

  /** Read from disk each time, since another bridge may be the one that gets its hooks. */
  get record(): TerminalRecord {
    return (this.cached = this.context.records.read(this.cached.session) ?? this.cached);
  }

  get source(): ConversationSource {
    const { session, title, folders } = this.cached;
    return { conversation: this.context.links.conversationOf(session), title, folders };
  }

  get runningTurn(): TerminalTurn | undefined {
    const { turn } = this.record;
    return turn?.end ? undefined : turn;
  }

  update(changes: Partial<TerminalRecord>): void {
    const before = this.context.records.read(this.cached.session);
    this.cached = { ...(before ?? this.cached), ...changes };
    if (JSON.stringify(this.cached) !== JSON.stringify(before))
      this.context.records.write(this.cached.session, this.cached);
  }

  /** Hook calls and checks run one at a time, so that each sees all that came before it. */
  enqueue(step: () => Promise<void>): Promise<void> {
    const done = this.queue.then(step).catch((error: unknown) => {
      this.context.log.warn(`${this.context.agent.name}: ${messageOf(error)}`);
    });
    this.queue = done;
    return done.then(() => this.checkLater());
  }

  /** Releases the hook as early as it can, since the agent waits for it. */
  async handle(signal: HookSignal, hook: HookCall): Promise<void> {
    this.reportGap();
    const stopOutput = this.context.hooks.routes?.stopOutput;
    const stopping = this.stoppingTurn !== undefined && this.stoppingTurn === this.runningTurn?.id;
    if (stopOutput && stopping && (signal.kind === "tool" || signal.kind === "request")) {
      await hook.print(stopOutput[signal.kind]);
      return this.endTurn("stopped");
    }
    if (["tool", "request", "finished"].includes(signal.kind)) await this.reportLatestReply();
    if (signal.kind === "request") {
      if (!signal.background && !signal.unidentified) this.ensureTurn();
      return this.requests.open(signal, hook);
    }
    if (signal.kind === "ended" && ranToItsEnd(signal.end) && this.takesPromptsByHook)
      this.holdForPrompt(hook);
    else if (signal.kind === "prompted") hook.hold();
    else hook.release();

    switch (signal.kind) {
      case "opened":
        return;
      case "closed":
        return this.close();
      case "prompted":
        // An empty prompt is the agent waking by itself, with nobody there to tell.
        if (signal.prompt !== "" && (await warnDesk(this.context, this.cached.session, hook)))
          return;
        this.handlePrompt(signal.prompt, signal.turn);
        return void this.releaseAfterSnapshot(hook);
      case "command":
        return this.handleCommand(signal);
      case "tool":
        this.requests.callStarted(signal.call);
        return signal.background ? undefined : this.reportTool(this.ensureTurn(), signal.label);
      case "finished":
        await this.requests.callsFinished(signal.calls);
        return this.reportTool(this.runningTurn, "");
      case "replying":
        return this.reportPart(signal);
      case "replied":
        return this.reportReply(signal.reply);
      case "ended":
        if (signal.reply) this.reportReply(signal.reply);
        if (signal.failure) this.ensureTurn();
        await this.requests.check(undefined);
        return this.endTurn(signal.end, signal.failure);
    }
  }

  /** Stops relaying a session that entered a folder that is off, as its later text may describe it. */
  enterOffFolder(folders: string[]): Promise<void> {
    return this.enqueue(async () => {
      this.requests.endAll(false, "session");
      this.endTurn("paused");
      this.update({ folders });
    });
  }

  async hasClosed(): Promise<boolean> {
    const { closed, process } = this.record;
    return closed || (process !== undefined && !(await readProcess(process.pid, process.started)));
  }

  async readState(): Promise<SessionState | undefined> {
    if (await this.hasClosed()) return { state: "closed", since: 0 };
    return this.context.hooks.readSessionState?.(this.cached).catch(() => undefined);
  }

  /** Looks for what fires no hook: an answer at the desk, Esc, or the terminal's end. */
  check(): Promise<void> {
    return this.enqueue(async () => {
      this.reportGap();
      const current = await this.readState();
      if (current?.state === "closed") return this.close();
      await this.requests.check(current);
      const turn = this.runningTurn;
      if (!turn || current?.state !== "idle") return;
      if (Date.now() - Math.max(current.since, turn.startedAt) < LAST_HOOK_MS) return;
      if (current.end && current.since < turn.startedAt) return;
      // If it went idle before we tracked it, its last hook found no bridge, and the end is
      // unknown.
      const endedEarlier = current.since < this.trackedSince;
      this.endTurn(current.end ?? (endedEarlier ? "paused" : "stopped"), current.failure);
    });
  }

  startTurn(prompt: string, key?: string, startedAt?: "unknown"): TerminalTurn {
    const turn = { id: randomUUID(), startedAt: Date.now(), key, prompt: textDigest(prompt) };
    // A conversation that has moved here has its title from an earlier prompt.
    const moved = this.context.links.has(this.source.conversation);
    const title = this.record.title || (moved ? "" : titleOf(prompt));
    this.update({ turn, title });
    this.context.onEvent(this.source, { type: "turn_start", turn: turn.id, prompt, startedAt });
    this.reportGap();
    this.checkLater();
    return turn;
  }

  endTurn(end: TurnEnd, failure?: TurnFailure): void {
    this.replies.dropDrafts();
    this.requests.endAll(ranToItsEnd(end), "turn");
    const runningTurn = this.runningTurn;
    if (!runningTurn) return;
    const turn = { ...runningTurn, end, endedAt: Date.now() };
    this.update({ turn });
    this.reportEnd(turn, failure);
  }

  reportEnd(
    { id, end = "paused", startedAt, endedAt = startedAt }: TerminalTurn,
    failure?: TurnFailure,
  ): void {
    const tookMs = Math.max(endedAt - startedAt, 0);
    this.context.onEvent(this.source, { type: "turn_end", turn: id, end, tookMs, failure });
  }

  stop(): void {
    this.timer.stop();
  }

  private get takesPromptsByHook(): boolean {
    const { routes } = this.context.hooks;
    const pastes = routes?.acceptsPaste && this.record.pane;
    return routes?.continueWith !== undefined && !pastes && !routes.queue;
  }

  /** Holds the turn's last hook, since the relay sends any queued prompt once it learns of the end. */
  private holdForPrompt(hook: HookCall): void {
    hook.hold();
    this.heldHook = hook;
    const caughtUp = this.enqueue(async () => {}).then(() => this.context.caughtUp());
    void Promise.race([caughtUp, pause(HOLD_FOR_PROMPT_MS, undefined, { ref: false })]).then(() => {
      if (this.heldHook === hook) this.heldHook = undefined;
      hook.release();
    });
  }

  /** The agent edits nothing while its prompt's hook waits. That hook can also tell it of an undo. */
  private async releaseAfterSnapshot(hook: HookCall): Promise<void> {
    const { context } = this;
    const { conversation } = this.source;
    await context.snapshotTaken?.(conversation);
    const output = context.hooks.addedContext;
    const notice = output && hook.open ? context.undoNotice?.(conversation) : undefined;
    if (output && notice) notice.setTold(await hook.print(output(notice.text)));
    else hook.release();
  }

  private handlePrompt(received: string, key: string | undefined): void {
    const { sentPrompt, runningTurn } = this;
    // An agent may wrap or trim what is pasted.
    const ours = sentPrompt && withoutSpaces(received).includes(withoutSpaces(sentPrompt.sent));
    const prompt = ours ? sentPrompt.prompt : received;
    if (ours) this.sentPrompt = undefined;
    const joins = key !== undefined && runningTurn?.key === key;
    if (joins && runningTurn.prompt === textDigest(prompt)) return;
    if (!joins) this.endTurn("stopped");
    this.startTurn(prompt, key);
  }

  /** A command that we sent is shown as a turn. One typed at the desk is no part of the conversation. */
  private handleCommand({ name, turn, ended }: HookSignal & { kind: "command" }): void {
    const sent = this.sentPrompt?.sent ?? "";
    if (!ended && slashWordOf(sent) === `/${name}`) this.handlePrompt(sent, turn);
    if (ended && turn !== undefined && this.runningTurn?.key === turn) this.endTurn("done");
  }

  /** For a turn that began before any bridge was there, or that the agent began by itself. */
  private ensureTurn(): TerminalTurn {
    return this.runningTurn ?? this.startTurn("", undefined, "unknown");
  }

  private reportReply(text: string, source: "parts" | "whole" = "whole"): void {
    const key = this.replies.keyOf(this.ensureTurn().id, text, source);
    if (key) this.context.onEvent(this.source, { type: "said", key, text });
  }

  /** What the agent said on its way to a tool. */
  private async reportLatestReply(): Promise<void> {
    const { transcript } = this.cached;
    if (transcript === undefined) return;
    const reply = await this.context.hooks.readLatestReply?.(transcript).catch(() => undefined);
    if (reply && this.runningTurn) this.reportReply(reply);
  }

  /** A part starts no turn: it may come just after the end of its own, which has the whole reply. */
  private reportPart(part: ReplyPart): void {
    const turn = this.runningTurn;
    if (!turn) return;
    const { text, final } = this.replies.add(part);
    const progress = { turn: turn.id, task: "", tool: "", text: final ? "" : text };
    this.context.onProgress(this.source, progress);
    if (final) this.reportReply(text, "parts");
  }

  /** A session with no turn yet has no thread, and gets the notice with its first. */
  private reportGap(): void {
    const { session, turn } = this.cached;
    if (!turn) return;
    this.context.missed.take(session, (key) =>
      this.context.onEvent(this.source, { type: "said", key, text: GAP }),
    );
  }

  private reportTool(turn: TerminalTurn | undefined, tool: string): void {
    if (turn) this.context.onProgress(this.source, { turn: turn.id, task: "", tool, text: "" });
  }

  private close(): void {
    this.requests.endAll(false, "session");
    // Background tasks end with the session, and only the end of another turn can report that.
    if (this.record.turn?.end === "background") this.startTurn("");
    this.endTurn("stopped");
    this.update({ closed: true });
  }

  private checkLater(): void {
    if (!this.requests.hasPending && !this.runningTurn) return this.timer.clear();
    const delayMs = this.requests.hasPending ? REQUEST_POLL_MS : TURN_POLL_MS;
    this.timer.set(delayMs, () => void this.check());
  }
}

function ranToItsEnd(end: TurnEnd): boolean {
  return end === "done" || end === "background";
}
