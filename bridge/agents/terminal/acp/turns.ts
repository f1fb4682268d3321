import type { TurnEnd, TurnFailure, Usage } from "../../../../protocol/conversation.ts";
import { Timer } from "../../../system/timer.ts";
import type { AgentEvent } from "../../adapter.ts";
import type { BackgroundUpdate } from "../profile.ts";
import { failureOf, failureOfStop } from "./failure.ts";
import type { AcpServer } from "./server.ts";
import type { AcpSession, AcpSessionContext } from "./session.ts";

interface Turn {
  id: string;
  startedAt: number;
  stopRequested: boolean;
  /** What the agent is told once it has halted, and whom to tell whether it was. */
  redirects?: { text: string; onSent(sent: boolean): void }[];
}

export type TurnEndEvent = Extract<AgentEvent, { type: "turn_end" }>;

/** Takes each of a session's turns from its prompt to its end. */
export class SessionTurns {
  current: Turn | undefined;
  hasTasks = false;
  usage: Usage | undefined;
  /** When the latest turn ended, if it was reported as leaving background tasks running. */
  private backgroundSince: number | undefined;
  private unreported: Extract<AgentEvent, { type: "turn_start" }> | undefined;
  private readonly cancelTimer = new Timer();

  constructor(
    private readonly context: AcpSessionContext,
    private readonly session: AcpSession,
    private readonly onEnded: (end: TurnEndEvent) => void,
  ) {}

  get isHalting(): boolean {
    return this.current?.stopRequested === true || this.current?.redirects !== undefined;
  }

  start(server: AcpServer, id: string, prompt: string, blocks: object[]): void {
    const turn = (this.current = { id, startedAt: Date.now(), stopRequested: false });
    this.session.translator.startTurn();
    this.unreported = { type: "turn_start", turn: id, prompt };
    this.run(server, turn, blocks);
    // The SDK writes in microtasks. This follows them, so that the agent does not wait for the
    // disk, and still comes before any message from the agent or the relay.
    queueMicrotask(() => process.nextTick(() => this.reportStart()));
  }

  private reportStart(): void {
    if (this.unreported) this.session.report(this.unreported);
    this.unreported = undefined;
  }

  /**
   * Halts the agent, and carries its turn on with this text. ACP has no other way to add to a turn
   * that every agent has, and some end theirs at a denial. Gives whether the text was sent.
   */
  async redirect(text: string): Promise<boolean> {
    const turn = this.current;
    if (!turn || turn.stopRequested) return false;
    const sent = new Promise<boolean>((onSent) => (turn.redirects ??= []).push({ text, onSent }));
    this.halt();
    return sent;
  }

  /** For a session that ends, and takes its turn or its background tasks with it. */
  cutShort(why: string): void {
    const detail = this.startBackgroundTurn() ? `Its background tasks were cut short. ${why}` : why;
    this.fail({ cause: "other", detail });
  }

  private run(server: AcpServer, turn: Turn, blocks: object[]): void {
    server.prompt(blocks).then(
      async (stopped) => {
        if (await this.carryOn(server, turn)) return;
        const failure = failureOfStop(stopped, this.context.agent);
        if (failure) return this.fail(failure);
        this.session.permissions.closeAll();
        // Some agents also say `cancelled` after a denial, which is no stop of ours.
        if (turn.stopRequested && stopped.stopReason === "cancelled") this.endTurn("stopped");
        else this.endTurn(this.hasTasks ? "background" : "done");
      },
      async (error: unknown) => {
        if (!(await this.carryOn(server, turn))) this.fail(failureOf(error, this.context.agent));
      },
    );
  }

  /** Sends the turn's redirects, now that the agent has halted. False if the turn is to end. */
  private async carryOn(server: AcpServer, turn: Turn): Promise<boolean> {
    // Our cancel may have crossed the turn's own end, and must not hit the next prompt.
    if (!turn.redirects || !(await server.hasRead())) return false;
    const { redirects } = turn;
    if (this.current !== turn || turn.stopRequested) return false;
    turn.redirects = undefined;
    this.cancelTimer.clear();
    this.session.permissions.closeAll();
    this.session.translator.flush();
    this.run(server, turn, [
      { type: "text", text: redirects.map(({ text }) => text).join("\n\n") },
    ]);
    for (const redirect of redirects) redirect.onSent(true);
    return true;
  }

  cancel(turn: string): void {
    if (this.current?.id !== turn || this.current.stopRequested) return;
    this.current.stopRequested = true;
    this.halt();
  }

  private halt(): void {
    this.session.server?.cancel();
    this.session.permissions.cancelUnanswered();
    this.cancelTimer.set(this.context.pool.limits.cancelMs, () =>
      this.session.end("It did not stop."),
    );
  }

  handleBackground(update: BackgroundUpdate): void {
    if (update.kind === "tasks") this.hasTasks = update.running;
    else if (!this.hasTasks && this.startBackgroundTurn()) this.endTurn("done");
  }

  /** Opens a turn with no prompt, whose end says what became of the background tasks. */
  private startBackgroundTurn(): boolean {
    if (this.current || this.backgroundSince === undefined) return false;
    this.current = {
      id: this.session.newId(),
      startedAt: this.backgroundSince,
      stopRequested: false,
    };
    this.session.report({
      type: "turn_start",
      turn: this.current.id,
      prompt: "",
      startedAt: "unknown",
    });
    return true;
  }

  private fail(failure: TurnFailure): void {
    this.session.permissions.closeAll();
    if (this.current?.stopRequested) this.endTurn("stopped");
    else this.endTurn("failed", failure);
  }

  private endTurn(how: TurnEnd, failure?: TurnFailure): void {
    const turn = this.current;
    this.reportStart();
    this.session.translator.endTurn();
    if (!turn) return;
    this.current = undefined;
    for (const redirect of turn.redirects ?? []) redirect.onSent(false);
    this.backgroundSince = how === "background" ? Date.now() : undefined;
    this.cancelTimer.clear();
    const tookMs = Math.max(Date.now() - turn.startedAt, 0);
    const { usage } = this;
    this.onEnded({ type: "turn_end", turn: turn.id, end: how, tookMs, failure, usage });
  }
}
