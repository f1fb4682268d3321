import type { OwnCommand } from "../../../../protocol/agent-controls.ts";
import type { TurnFailure, TurnEnd } from "../../../../protocol/conversation.ts";
import type { QuestionAnswer, RequestContent, ShellResult } from "../../../../protocol/request.ts";
import type { AgentAnswer } from "../../adapter.ts";
import type { UserAccount } from "../profile.ts";
import type { TerminalRecord } from "./records.ts";
import type { ScreenWithCursor } from "../tmux/screen.ts";

/** How to follow the sessions that people start in terminals, through the agent's own hooks. */
export interface HookProfile {
  settings: HookSettings;
  /** What its user must still do after `hooks install`, as a sentence. */
  afterInstall?: string;
  /** The events that carry a prompt or end a turn. One that found no bridge is a gap in the thread. */
  turnEvents: string[];
  /** Parses one hook call. If it throws, the agent goes on as it would without us. */
  read(call: HookInput): Promise<HookEvent | undefined>;
  /** The session's state in the agent's own files, which show what fires no hook, such as Esc. */
  readSessionState?(record: TerminalRecord): Promise<SessionState | undefined>;
  /** For an agent whose hooks give no reply until a turn ends: what it last said in this one. */
  readLatestReply?(transcript: string): Promise<string | undefined>;
  /** What the agent has recorded of a tool call, past `offset` in its transcript. */
  readCallRecord?(
    transcript: string,
    call: string,
    offset: number,
  ): Promise<CallRecord | undefined>;
  /** What a prompt's hook prints, to give the model some text along with the prompt. */
  addedContext?: (text: string) => object;
  /** What a prompt's hook prints, to drop the prompt and show the person why. */
  refusePrompt?: (reason: string) => object;
  routes?: InputRoutes;
}

export type HookSettings =
  /** A file in which `key` holds a list of hooks for each event. */
  | {
      format: "json" | "yaml";
      path(user: UserAccount): string;
      key: string;
      /** On Windows the agent passes quotes on as text. It runs hooks in this file's folder. */
      noQuotes?: true;
      /** A setting at the top of the file that, when true, keeps every hook from running. */
      offSwitch?: string;
      entries(command: string): Record<string, object>;
    }
  /** A folder with a script for each event. */
  | { format: "scripts"; path(user: UserAccount): string; events: string[] };

export interface HookInput {
  payload: unknown;
  /** From the hook's command line, for an agent that does not name it in the payload. */
  event?: string;
  /** A real path in the workspace. */
  cwd: string;
  user: UserAccount;
}

export interface HookEvent {
  session: string;
  transcript?: string;
  /** The folders that the session spans, besides its working folder. */
  folders?: string[];
  /** For an agent whose hooks carry no prompt. */
  title?: string;
  signal: HookSignal;
}

/** `key` is the same in every event of one call, where `id` may be missing. */
export interface ToolCall {
  id?: string;
  key: string;
}

export type HookSignal =
  | { kind: "opened" | "closed" }
  /** A prompt with the running turn's `turn` joins that turn. A repeat of the prompt is ignored. */
  | { kind: "prompted"; prompt: string; turn?: string }
  /** The start or end of a built-in command, which fires no hook of a prompt or a turn. */
  | { kind: "command"; name: string; turn?: string; ended: boolean }
  | { kind: "tool"; call: ToolCall; label: string; background?: boolean }
  | HookDialog
  | { kind: "finished"; calls: FinishedCall[] }
  | ReplyPart
  | { kind: "replied"; reply: string }
  | { kind: "ended"; end: TurnEnd; reply?: string; failure?: TurnFailure };

/** The next lines of a reply that is being written. Its parts are numbered from 0. */
export interface ReplyPart {
  kind: "replying";
  message: string;
  index: number;
  text: string;
  final: boolean;
}

export interface HookDialog {
  kind: "request";
  call: ToolCall;
  content: RequestContent;
  /** The dialog can outlast the turn, as a subagent's can. */
  background?: boolean;
  /** The hook says only that some dialog is open, which may be one that has a card already. */
  unidentified?: boolean;
  /** The transcript that records its call, if that is not the session's. */
  transcript?: string;
  /** Without this, the request can be answered only at the desk. */
  answering?: {
    /** Whether the agent shows its own dialog while the hook waits. */
    dialog: "shown" | "hidden";
    /** Why the agent could not take that reply, if it could not. */
    problem?(reply: AgentAnswer): string | undefined;
    /** What the hook prints. */
    output(reply: AgentAnswer): object;
  };
}

export interface FinishedCall extends ToolCall {
  /** Whether the call was allowed. Undefined if the event does not say. */
  allowed?: boolean;
  /** Nobody answered in time. */
  timedOut?: boolean;
  /** The tool's result, as the model got it. */
  response?: string;
  /** Whether a question got these answers. */
  hasAnswers?: (answers: QuestionAnswer[]) => boolean;
  ran?: ShellResult;
}

export interface SessionState {
  /** An `unattended` session is a script's, and is left alone. */
  state: "busy" | "waiting" | "idle" | "closed" | "unattended";
  since: number;
  /** With `idle`: how the turn ended, where the agent says. */
  end?: TurnEnd;
  failure?: TurnFailure;
}

/** What the agent's transcript records of a tool call. */
export interface CallRecord {
  allowed: boolean;
  /** Whose answer the agent took. Undefined until it has recorded that. */
  by?: "hook" | "desk";
  at?: number;
}

/** The ways to send a prompt or a stop to a terminal. An agent has only those that are dependable. */
export interface InputRoutes {
  /** For tmux: whether the cursor is in an empty input that takes a prompt. */
  acceptsPaste?: (screen: ScreenWithCursor) => boolean;
  /** For tmux: those of its own commands that can be pasted, and that a hook then confirms. */
  commands?: OwnCommand[];
  /** The arguments that make the agent's program queue a prompt. */
  queue?: (session: string, text: string) => string[];
  /** What the hook at the end of a turn prints, to go on with a prompt. */
  continueWith?: (text: string) => object;
  /** The tmux key that stops a turn. */
  stopKey?: string;
  /** The tmux key that empties the input, where a stop can put the turn's prompt back there. */
  clearKey?: string;
  /** What a hook prints to stop the turn: before a tool runs, or while a request is open. */
  stopOutput?: Record<"tool" | "request", object>;
}

export function failedTurn(detail: string): HookSignal {
  return { kind: "ended", end: "failed", failure: { cause: "other", detail } };
}

/** What the model is told of our denial. Found in a tool's result, it shows that ours was taken. */
export function denialText({ reason }: AgentAnswer): string {
  return reason
    ? `The user denied this from afar, and said: ${reason}`
    : "The user denied this from afar.";
}
