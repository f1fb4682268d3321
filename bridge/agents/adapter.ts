// What the bridge needs of an agent. An adapter only reads and calls its agent: masking, digests,
// claims, retries and outcomes are shared, in `requests/`, `commands/` and `events/`.
import type { AgentControls } from "../../protocol/agent-controls.ts";
import type {
  CommandResult,
  ConversationEvent,
  Model,
  Progress,
} from "../../protocol/conversation.ts";
import type { CommandFrame, DecisionFrame } from "../../protocol/frames.ts";
import type {
  Cause,
  Meaning,
  QuestionAnswer,
  RequestContent,
  RequestHandling,
  RequestRef,
} from "../../protocol/request.ts";
import type { Check } from "../../protocol/routes.ts";
import type { Delivery } from "../state/claims.ts";
import type { Log } from "../system/log.ts";

export type RequestId = Pick<RequestRef, "conversation" | "wait">;

export function requestKey({ conversation, wait }: RequestId): string {
  return JSON.stringify([conversation, wait]);
}

/** The conversation that something comes from. */
export interface ConversationSource {
  conversation: string;
  title: string;
  /** Every folder that it spans. Nothing is sent unless all of them are enabled. */
  folders: string[];
  /** Where the agent keeps what it makes for this conversation alone, outside the workspace. */
  artifactFolders?: string[];
}

export interface PendingRequest extends RequestId, ConversationSource {
  ask: RequestContent;
  handling?: RequestHandling;
  /** With `ask.holding`: lets the agent show its own dialog. `onWaiting` is then called again. */
  release?: () => void;
}

/**
 * Two fields stay on this machine. `command` decides how a command's output is masked. `startedAt`
 * is for a turn that began before it was reported, and shows whether its first snapshot was late.
 */
export type AgentEvent =
  | Exclude<ConversationEvent, { type: "ran" | "turn_start" | "file" }>
  | SentPicture
  | (Extract<ConversationEvent, { type: "turn_start" }> & { startedAt?: number | "unknown" })
  | (Extract<ConversationEvent, { type: "ran" }> & { command: string });

/** A picture that the agent sends by itself. `read` keeps its bytes from being searched as text. */
export type SentPicture = { type: "picture" } & (
  | { path: string }
  | { name: string; read: () => Buffer }
);

/** What an agent has yet to be told of the undos and redos in its conversation. */
export interface UndoNotice {
  text: string;
  setTold(told: boolean): void;
}

export type AgentAnswer = Pick<DecisionFrame, "choice" | "reason" | "answers">;

export type { Delivery };

export type RequestEnding =
  /** The agent keeps a record of the answer that it took. */
  | { kind: "recorded"; answer: Meaning; answers?: QuestionAnswer[] }
  /** There is no record, but the agent went on as it does when allowed, denied, or just answered. */
  | { kind: "inferred"; allowed?: boolean }
  /** A prompt that this bridge sent with `acceptEdits` accepted the edits under review. */
  | { kind: "prompted" }
  /** The answer closed the agent's dialog, but made its step fail. */
  | { kind: "misfired"; detail: string }
  | { kind: "gone"; cause?: Cause };

export type RequestStatus =
  /** `answer` applies to exactly the content in `request`. It makes one call, and never throws. */
  | { kind: "waiting"; request: PendingRequest; answer(reply: AgentAnswer): Promise<Delivery> }
  | { kind: "ended"; ending: RequestEnding }
  /** The request may still wait, so its card stays open. With `damaged`, no retry will help. */
  | { kind: "unreadable"; detail: string; damaged?: true };

export interface PromptFile {
  /** As the sender named it. */
  name: string;
  /** Where it is saved, in the conversation's checkout. */
  path: string;
  /** For an image that is small enough to go inline as well. */
  image?: { mimeType: string; bytes: Buffer };
}

export type PromptFrame = Extract<CommandFrame, { type: "prompt" }>;
type PromptSetting = "model" | "mode" | "commandUse" | "acceptEdits" | "fork" | "steer";

export interface PromptCommand extends Pick<PromptFrame, "text" | PromptSetting> {
  kind: "prompt";
  conversation: string;
  files: PromptFile[];
  /** What the agent is told beside the prompt, whose own text must come back as the relay sent it. */
  notes?: string[];
}

type StartFrame = Extract<CommandFrame, { type: "start" }>;
export type StartCommand = { kind: "start" } & Pick<StartFrame, "worktree" | "title">;

export type AgentCommand =
  | StartCommand
  | PromptCommand
  | { kind: "stop"; conversation: string; turn: string };

/** A command that has been checked against the agent as it is now. Nothing has been sent yet. */
export type PreparedCommand =
  | {
      kind: "ready";
      folders: string[];
      /** What `verify` is to search for. It is kept on disk, so another process can verify too. */
      mark: string;
      skipped?: CommandResult["skipped"];
      /** The prompt runs as one of the agent's own commands, and nothing else goes with it. */
      runsCommand?: boolean;
      /** For a start: the agent is running already, so the first prompt is moments away. */
      warm?: boolean;
      /** Makes one call, and never throws. Undefined when only `verify` can say what came of it. */
      send(): Promise<CommandResult | undefined>;
    }
  | { kind: "declined"; result: CommandResult };

export const BUSY: PreparedCommand = { kind: "declined", result: { result: "busy" } };
export const SPANS_OFF_FOLDER = "The conversation spans a folder that is off on that machine.";

/** A command that fails with nothing sent. */
export function declined(detail: string, skipped?: CommandResult["skipped"]): PreparedCommand {
  return { kind: "declined", result: { result: "failed", detail, skipped } };
}

/** A conversation of any workspace, enabled or not. It stays on this machine. */
export interface ListedConversation extends Pick<ConversationSource, "folders"> {
  running: boolean;
  /** Its id, if it is this workspace's. */
  own?: string;
  /** Its pending requests, if it is another workspace's. */
  requests: RequestContent[];
  /** Each argument of its unfinished tool calls, which a dialog for one of them would show. */
  targets: Pick<RequestContent, "subject" | "folder">[];
}

export type PastConversation = ConversationSource & { activeAt: number };
export type Exchange = ConversationSource & { prompt: string; reply: string };

export interface Handover {
  folder: string;
  /** The program and arguments that resume it there. An agent that lives in an editor has none. */
  command?: string[];
  /** A terminal has it open already. */
  open?: boolean;
}

/**
 * The workspace's conversations, whether or not a bridge saw them. What is read of one goes to
 * `onTool` first. Each method throws with the reason if it cannot answer.
 */
export interface ConversationHistory {
  /** Newest first. */
  recent(): AsyncIterable<PastConversation>;
  lastExchange(conversation: string): Promise<Exchange>;
  /** Lets go of the conversation's session, so that the desk can take it. */
  handOver(conversation: string): Promise<Handover>;
}

export interface AgentHealth {
  /** The agent can be read and answered. */
  ready: boolean;
  /** The agent is not on this machine. That is no problem, and no status mentions it. */
  absent?: boolean;
  /** It has never been seen running. Where another agent is ready, that counts as absent. */
  unused?: boolean;
  problem?: string;
  /** More on the problem, which may name folders that are off and so stays on this machine. */
  hint?: string;
  /** When the agent was last read successfully. */
  readAt?: number;
}

export interface AdapterContext {
  /** A real path. The adapter reports this workspace's conversations and no others. */
  folder: string;
  /** The state folder, which all of this machine's bridges share. */
  stateHome: string;
  log: Log;
  /** The agent waits for this now. A repeat does no harm. */
  onWaiting(request: PendingRequest): void;
  /** A request may have ended or changed. The bridge calls `readRequest` to learn which. */
  onMissing(id: RequestId): void;
  /** In the order that they happened. A repeat does no harm. */
  onEvent(source: ConversationSource, event: AgentEvent): void;
  /** As often as it changes, and at any length. */
  onProgress(source: ConversationSource, progress: Progress): void;
  /**
   * Each tool call, with a request or without, with its arguments and result in the agent's own shape. It
   * stays on this machine, where it shows whether the conversation works in a folder that is off.
   */
  onTool?(conversation: string, call: unknown): void;
  /** False while `onTool` would ignore every call, so the adapter can skip reading them. */
  wantsTools?(): boolean;
  /** A folder that is off, if the conversation has worked in one. Nothing may then accept its edits. */
  offFolderOf?(conversation: string): string | undefined;
  /** For an adapter that can hold its agent back: resolves once the turn has its first snapshot. */
  snapshotTaken?(conversation: string): Promise<void>;
  undoNotice?(conversation: string): UndoNotice | undefined;
  onHealth(): void;
  /** Resolves once the events so far are in the journal, where a crash cannot lose them. */
  journalled(): Promise<void>;
  /** Resolves once the relay has taken the events so far, and the commands that waited for them are sent. */
  caughtUp(): Promise<void>;
}

/** One agent in one workspace. */
export interface Adapter {
  readonly history?: ConversationHistory;
  health(): AgentHealth;
  /** Reads the agent afresh, also for a request from before this process started. Never throws. */
  readRequest(id: RequestId): Promise<RequestStatus>;
  /** The relay holds this turn as running. The adapter reports whatever of it is unreported. */
  resume(conversation: string, turn: string): void;
  /** Throws if the agent cannot be read just now, and is then tried again. */
  prepare(command: AgentCommand): Promise<PreparedCommand>;
  /** Whether the agent shows that it took the command. `last` is set on the final attempt. */
  verify(command: AgentCommand, mark: string, last: boolean): Promise<boolean>;
  models?(): Promise<Model[]>;
  controls?(conversation: string): Promise<AgentControls>;
  /** Whether work that outlasts a turn is running, which `stop` would end. */
  hasBackgroundTasks?(): boolean;
  /** The agent's conversations in every folder, read afresh. Throws if they cannot be listed. */
  listAllConversations?(): Promise<ListedConversation[]>;
  stop(): void;
}

/** An adapter that forwards to `inner` whatever `overrides` does not replace. */
export function wrapAdapter(inner: Adapter, overrides: Partial<Adapter>): Adapter {
  // The record type makes the compiler insist on the optional members too.
  const forwarded: Adapter & Record<keyof Adapter, unknown> = {
    history: inner.history,
    health: inner.health.bind(inner),
    readRequest: inner.readRequest.bind(inner),
    resume: inner.resume.bind(inner),
    prepare: inner.prepare.bind(inner),
    verify: inner.verify.bind(inner),
    models: inner.models?.bind(inner),
    controls: inner.controls?.bind(inner),
    hasBackgroundTasks: inner.hasBackgroundTasks?.bind(inner),
    listAllConversations: inner.listAllConversations?.bind(inner),
    stop: inner.stop.bind(inner),
  };
  return { ...forwarded, ...overrides };
}

/** What doctor found out about one agent in one folder. */
export interface Examination extends Omit<Check, "name"> {
  /** Nothing suggests that the agent is used here, so the check fails only if no other agent works. */
  unused?: boolean;
  /** For doctor's report: the field names and types that the agent sent, without their values. */
  shapes?: unknown;
}

export interface Agent {
  id: string;
  name: string;
  /** A new conversation goes to it only by name, or where the workspace has no other agent. */
  standby?: boolean;
  /** It raises requests, but has no conversations and takes no commands. */
  requestsOnly?: boolean;
  /** Calls nothing in `context` before it has returned. */
  start(context: AdapterContext): Adapter;
  /** For doctor. It changes nothing, and is undefined if the agent is not on this machine. */
  examine?(folder: string, stateHome: string): Promise<Examination | undefined>;
}

/** The editor window that the bridge runs in. Its commands do not say whether they had an effect. */
export interface Editor {
  /** The names of the editor's commands that are registered now. */
  commands(): Promise<string[]>;
  run(command: string, ...args: unknown[]): Promise<unknown>;
  focus(path: string): Promise<void>;
  activeFile(): string | undefined;
  isDirty(path: string): boolean;
}

/** What the program around the bridge can offer to adapters. */
export interface EditorAccess {
  /** An editor extension's exports: `{}` while it starts, and undefined if it is not installed. */
  exportsOf?(extensionId: string): unknown;
  editor?: Editor;
}
