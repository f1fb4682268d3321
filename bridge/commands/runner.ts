import { existsSync } from "node:fs";
import type { CommandResult } from "../../protocol/conversation.ts";
import type { CommandFrame } from "../../protocol/frames.ts";
import { messageOf } from "../../protocol/parse.ts";
import type { AgentContext } from "../agents/context.ts";
import {
  BUSY,
  declined,
  SPANS_OFF_FOLDER,
  type AgentCommand,
  type PreparedCommand,
  type PromptCommand,
  type PromptFile,
  type PromptFrame,
} from "../agents/adapter.ts";
import { Backoff } from "../system/backoff.ts";
import { outgoingResult } from "../events/outgoing.ts";
import { AttachmentFolder, FolderTaken } from "../state/attachments.ts";
import type { Claim } from "../state/claims.ts";
import { Timer } from "../system/timer.ts";
import { checkoutFor } from "../workspace/actions/checkout.ts";
import { isCheckoutLocked } from "../workspace/actions/lock.ts";
import type { TurnSnapshots } from "../events/turn-snapshots.ts";
import { prepareWithControls } from "./agent-controls.ts";
import { fetchFiles, type FetchedFiles } from "./files.ts";

interface Job {
  frame: CommandFrame;
  takenAt: number;
  timer: Timer;
  backoff: Backoff;
  /** The files of its latest attempt, until the agent may have been told of them. */
  unsent?: AttachmentFolder;
}

/** Carries out prompts, stops and starts: at most once each, whatever is repeated or crashes. */
export class CommandRunner {
  private readonly jobs = new Map<string, Job>();
  private readonly firstAttempts = new Set<Promise<void>>();
  private stopped = false;

  constructor(
    private readonly context: AgentContext,
    private readonly snapshots: TurnSnapshots,
  ) {}

  take(frame: CommandFrame): void {
    const known = this.jobs.get(frame.id);
    // The relay cancels a command by sending it again with an earlier deadline.
    if (known) return void (known.frame = frame);
    const takenAt = this.context.timing.now();
    const job = { frame, takenAt, timer: new Timer(), backoff: new Backoff(20) };
    this.jobs.set(frame.id, job);
    const first = this.attempt(job).finally(() => this.firstAttempts.delete(first));
    this.firstAttempts.add(first);
  }

  /** Resolves once each command that has come so far has been tried. */
  async attempted(): Promise<void> {
    await Promise.all(this.firstAttempts);
  }

  stop(): void {
    this.stopped = true;
    for (const { timer } of this.jobs.values()) timer.stop();
  }

  private async attempt(job: Job): Promise<void> {
    const { context } = this;
    const { id, type } = job.frame;
    const label = `${context.workspace.project.name}: ${type} ${id}`;
    try {
      if (!context.claims.read(id))
        await this.claimAndSend(job).finally(() => job.unsent?.remove());
      const result = await this.resultOf(job);
      if (this.stopped) return;
      if (!result) return job.timer.set(job.backoff.next(500), () => void this.attempt(job));
      this.jobs.delete(id);
      context.log.info(`${label}: ${result.result}.`);
      context.record({ type: "result", ref: context.ref, command: id, ...outgoingResult(result) });
    } catch (error) {
      if (this.stopped) return;
      context.log.warn(`${label}: ${messageOf(error)}`);
      job.timer.set(job.backoff.next(context.timing.maxRetryMs), () => void this.attempt(job));
    }
  }

  /** The only place where a command is sent to the agent: after a fresh read, and under a claim. */
  private async claimAndSend(job: Job): Promise<void> {
    const { claims, timing } = this.context;
    const prepared = await this.prepare(job);
    if (this.stopped) throw new Error("the bridge has stopped");
    const claim: Claim = { at: timing.now(), delivery: { kind: "unknown" } };
    if (prepared.kind === "declined") {
      // A refusal is claimed too, so that no other bridge can still act on the same attempt.
      claims.take(job.frame.id, { ...claim, result: outgoingResult(prepared.result) });
      return;
    }
    const marked = { ...claim, mark: prepared.mark, skipped: prepared.skipped };
    if (!claims.take(job.frame.id, marked)) return;
    if (prepared.warm && job.frame.type === "start" && !job.frame.worktree)
      this.snapshots.beforeStart().catch(() => {});
    const result = await prepared.send();
    if (!result || result.result === "delivered" || result.result === "unconfirmed")
      job.unsent = undefined;
    claims.update(job.frame.id, {
      ...marked,
      at: timing.now(),
      result: result && outgoingResult(result),
    });
  }

  private async prepare(job: Job): Promise<PreparedCommand> {
    const { frame, takenAt } = job;
    const { context } = this;
    const lapsed = (): boolean => context.relayNow() >= job.frame.expiresAt;
    if (lapsed()) return declined("It lapsed on its way.");
    try {
      const { files, skipped } = await this.saveFiles(job);
      if (frame.type === "prompt" && frame.text === "" && files.length === 0) {
        return declined("Nothing was left to send.", skipped);
      }
      const prepared = await (frame.type === "prompt"
        ? this.preparePrompt(frame, files)
        : context.adapter().prepare(commandOf(frame, files)));
      if (prepared.kind === "declined") return prepared;
      if (!context.allowed(prepared)) return declined(SPANS_OFF_FOLDER);
      if (lapsed()) return declined("It lapsed on its way.");
      return { ...prepared, skipped: [...skipped, ...(prepared.skipped ?? [])] };
    } catch (error) {
      if (error instanceof FolderTaken) return declined(error.message);
      const worthRetrying = context.timing.now() - takenAt < context.timing.patienceMs;
      if (worthRetrying || !context.adapter().health().ready) throw error;
      return declined(messageOf(error));
    }
  }

  private async saveFiles(job: Job): Promise<FetchedFiles> {
    const { context } = this;
    const { frame } = job;
    if (frame.type !== "prompt" || !frame.attachments) return { files: [], skipped: [] };
    const { folder } = checkoutFor(context, frame.ref);
    // A worktree that was merged is made again when its adapter prepares a prompt.
    if (!existsSync(folder)) await context.adapter().prepare(commandOf(frame, []));
    const saved = (job.unsent = new AttachmentFolder(context.home, folder));
    const fetched = await fetchFiles(frame.attachments, context.pairing, saved);
    if (fetched.files.length === 0) saved.remove();
    return fetched;
  }

  /** The snapshot comes first, so that what the adapter reads of its agent is still fresh when it sends. */
  private async preparePrompt(frame: PromptFrame, files: PromptFile[]): Promise<PreparedCommand> {
    const { context, snapshots } = this;
    const { conversation } = frame.ref;
    // A turn must neither start in the middle of an undo, nor count the undo's changes as its own.
    const { folder } = checkoutFor(context, frame.ref);
    const wasLocked = isCheckoutLocked(context.home, folder);
    if (!wasLocked) await snapshots.beforePrompt(conversation, frame.text, files.length > 0);
    if (wasLocked || isCheckoutLocked(context.home, folder)) return BUSY;
    const notice = frame.text === "" ? undefined : snapshots.notice(conversation);
    const command = promptOf(frame, files, notice && [notice.text]);
    const prepared = await prepareWithControls(context.adapter(), command, context.agentName);
    if (!notice || prepared.kind === "declined" || prepared.runsCommand) return prepared;
    const send = async (): Promise<CommandResult | undefined> => {
      // Before it is sent, or a hook that the prompt fires would tell the agent once more.
      notice.setTold(true);
      const result = await prepared.send();
      if (result && result.result !== "delivered") notice.setTold(false);
      return result;
    };
    return { ...prepared, send };
  }

  /** Undefined while the agent may yet show that it took the command. */
  private async resultOf({ frame, takenAt }: Job): Promise<CommandResult | undefined> {
    const { claims, timing } = this.context;
    const claim = claims.read(frame.id);
    if (!claim) throw new Error("its claim has gone from the disk");
    if (claim.result) return { skipped: claim.skipped, ...claim.result };
    const { mark, skipped } = claim;
    const last = timing.now() - Math.max(claim.at, takenAt) > timing.confirmMs;
    const adapter = this.context.adapter();
    const verified =
      mark !== undefined &&
      (await adapter.verify(commandOf(frame, []), mark, last).catch(() => false));
    if (!verified && !last) return undefined;
    const detail = adapter.health().problem;
    if (!verified) return { result: "unconfirmed", detail, skipped };
    const result = { result: "delivered", skipped } as const;
    claims.update(frame.id, { ...claim, result });
    return result;
  }
}

function commandOf(frame: CommandFrame, files: PromptFile[]): AgentCommand {
  if (frame.type === "start")
    return { kind: "start", worktree: frame.worktree, title: frame.title };
  const { conversation } = frame.ref;
  if (frame.type === "stop") return { kind: "stop", conversation, turn: frame.turn };
  return promptOf(frame, files);
}

function promptOf(frame: PromptFrame, files: PromptFile[], notes?: string[]): PromptCommand {
  const { ref, text, model, mode, commandUse, acceptEdits, steer, fork } = frame;
  const settings = { model, mode, commandUse, acceptEdits, steer, fork };
  return { kind: "prompt", conversation: ref.conversation, text, files, notes, ...settings };
}
