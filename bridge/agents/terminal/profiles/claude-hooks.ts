import { readdir } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod";
import type { TurnFailure } from "../../../../protocol/conversation.ts";
import type { ShellResult } from "../../../../protocol/request.ts";
import { deskContent } from "../content.ts";
import type { UserAccount } from "../profile.ts";
import type {
  FinishedCall,
  SessionState,
  HookProfile,
  HookSignal,
  CallRecord,
} from "../hooks/profile.ts";
import {
  blockOutput,
  callOf,
  CommonEvent,
  contextOutput,
  decisionOutput,
  hookGroups,
  toolStartOf,
  parseOrThrow,
  ToolEvent,
} from "./shared/tool-hooks.ts";
import { lastLines } from "../sessions/transcript.ts";
import { WAIT_SECONDS } from "../hooks/wire.ts";
import { readJson } from "../sessions/files.ts";
import type { TerminalRecord } from "../hooks/records.ts";
import type { ScreenWithCursor } from "../tmux/screen.ts";
import { requestContentOf, hookOutputOf, SHELL_TOOLS, hasAnswers } from "./claude-requests.ts";
import { elicitationEndOf, elicitationOf } from "./claude-elicitation.ts";
import { withoutPasteMarks } from "./claude-sessions.ts";

const Event = CommonEvent.extend({
  prompt_id: z.string().optional(),
  /** Set in a subagent. */
  agent_id: z.string().optional(),
  last_assistant_message: z.string().optional(),
  error: z.string().optional(),
  background_tasks: z.array(z.unknown()).catch([]),
});
const Notification = z.object({ notification_type: z.string(), message: z.string() });
const Display = z.object({
  message_id: z.string(),
  index: z.int(),
  delta: z.string(),
  final: z.boolean(),
});
const Ended = ToolEvent.extend({ tool_response: z.unknown().optional() });
const Output = z.object({
  stdout: z.string(),
  stderr: z.string(),
  backgroundTaskId: z.string().optional(),
});

/** `~/.claude/sessions/<pid>.json`. It is undocumented, so everything also works without it, later. */
const Status = z.object({
  sessionId: z.string(),
  /** Set once the process has moved to another session, as by `/clear`. */
  sessionSince: z.number().optional().catch(undefined),
  entrypoint: z.string().optional(),
  /** `shell` is idle, beside a command in the background. */
  status: z.enum(["idle", "shell", "busy", "waiting"]).optional().catch(undefined),
  statusUpdatedAt: z.number().catch(0),
});

const Started = z.object({
  type: z.literal("call-started"),
  toolUseId: z.string(),
  timestamp: z.string(),
});
const Result = z.object({
  message: z.object({ content: z.tuple([z.object({ tool_use_id: z.string() })]) }),
  permissionDecision: z
    .object({ decision: z.string(), source: z.string() })
    .optional()
    .catch(undefined),
  toolDenialKind: z.string().optional(),
});
const CallLine = z.union([Started, Result]);

const CAUSES: Record<string, TurnFailure["cause"]> = {
  rate_limit: "quota",
  billing_error: "quota",
  overloaded: "model",
  server_error: "model",
};
/** The notifications that follow an unanswered dialog by some seconds. */
const DIALOG = /^(?:(?:worker_)?permission_prompt|elicitation(?:_url)?_dialog)$/;
const STOPPED = "Stopped from afar.";

export const claudeHooks: HookProfile = {
  settings: {
    format: "json",
    path: (user) => join(claudeFolder(user), "settings.json"),
    key: "hooks",
    offSwitch: "disableAllHooks",
    entries: (command) =>
      hookGroups(command, {
        SessionStart: 10,
        UserPromptSubmit: 10,
        PreToolUse: 10,
        PermissionRequest: WAIT_SECONDS,
        Elicitation: WAIT_SECONDS,
        ElicitationResult: 10,
        Notification: 10,
        PostToolUse: 10,
        PostToolUseFailure: 10,
        PostToolBatch: 10,
        MessageDisplay: 10,
        PreCompact: 10,
        PostCompact: 10,
        Stop: 10,
        StopFailure: 10,
        SessionEnd: 3,
      }),
  },
  afterInstall:
    "Its auto mode settles most requests by itself: `--permission-mode default` makes it ask.",
  turnEvents: ["UserPromptSubmit", "Stop", "StopFailure"],
  async read({ payload, cwd }) {
    const event = parseOrThrow(Event, payload);
    const signal = signalOf(event, cwd);
    return signal && { session: event.session_id, transcript: event.transcript_path, signal };
  },
  addedContext: (text) => contextOutput("UserPromptSubmit", text),
  refusePrompt: blockOutput,
  readSessionState,
  readCallRecord,
  routes: {
    acceptsPaste,
    // A terminal does not say which skills it has loaded, and may run the closest command for a name
    // that it lacks. Its other built-in commands fire no hook that could confirm them.
    commands: [{ name: "compact", description: "Summarise the conversation, to free up context" }],
    continueWith: blockOutput,
    stopKey: "Escape",
    clearKey: "C-c",
    stopOutput: {
      tool: {
        continue: false,
        stopReason: STOPPED,
        hookSpecificOutput: {
          hookEventName: "PreToolUse",
          permissionDecision: "deny",
          permissionDecisionReason: STOPPED,
        },
      },
      request: decisionOutput({ behavior: "deny", message: STOPPED, interrupt: true }),
    },
  },
};

export function claudeFolder({ home, env }: UserAccount): string {
  return env.CLAUDE_CONFIG_DIR?.trim() || join(home, ".claude");
}

function acceptsPaste({ lines, unstyled, x, y }: ScreenWithCursor): boolean {
  const isBorder = (line = ""): boolean => line.startsWith("─");
  // In its shell mode the line starts with "!", and whatever is pasted would run.
  if (x !== 2 || !/^❯(?:\s|$)/.test(lines[y] ?? "") || !isBorder(lines[y - 1])) return false;
  // A draft after the cursor would be sent along.
  const end = lines.findIndex((line, at) => at > y && isBorder(line));
  return unstyled.slice(y, end < 0 ? undefined : end).every((line) => line.slice(x).trim() === "");
}

function signalOf(event: z.infer<typeof Event>, cwd: string): HookSignal | undefined {
  const { agent_id: subagent, transcript_path: main } = event;
  const background = subagent !== undefined;
  switch (event.hook_event_name) {
    case "SessionStart":
      return { kind: "opened" };
    case "SessionEnd":
      return { kind: "closed" };
    case "UserPromptSubmit": {
      const { prompt } = parseOrThrow(z.object({ prompt: z.string() }), event);
      // Claude wakes itself this way when a background task ends.
      const typed = prompt.startsWith("<task-notification>") ? "" : prompt;
      return { kind: "prompted", prompt: withoutPasteMarks(typed), turn: event.prompt_id };
    }
    case "PreCompact":
    case "PostCompact": {
      // It also compacts by itself, in the middle of a turn.
      const manual = z.object({ trigger: z.literal("manual") }).safeParse(event).success;
      const ended = event.hook_event_name === "PostCompact";
      return manual
        ? { kind: "command", name: "compact", turn: event.prompt_id, ended }
        : undefined;
    }
    case "PreToolUse":
      return toolStartOf(event, background, subagent);
    case "PermissionRequest": {
      const tool = parseOrThrow(ToolEvent, event);
      return {
        kind: "request",
        call: callOf(tool, subagent),
        content: requestContentOf(tool, cwd),
        background,
        transcript:
          subagent &&
          main &&
          join(main.replace(/\.jsonl$/, ""), "subagents", `agent-${subagent}.jsonl`),
        answering: { dialog: "shown", output: (reply) => hookOutputOf(tool, reply) },
      };
    }
    case "Elicitation":
      return { ...elicitationOf(event, cwd), background };
    case "ElicitationResult":
      return elicitationEndOf(event);
    // The only sign of some dialogs, such as the sandbox's for the network.
    case "Notification": {
      const { notification_type: type, message: subject } = parseOrThrow(Notification, event);
      if (!DIALOG.test(type)) return undefined;
      const content = deskContent("other", subject, cwd);
      return { kind: "request", call: { key: type }, content, unidentified: true };
    }
    case "PostToolUse":
    case "PostToolUseFailure": {
      const tool = parseOrThrow(Ended, event);
      const ran = SHELL_TOOLS.includes(tool.tool_name)
        ? shellResultOf(tool.tool_response, event.error)
        : undefined;
      const call: FinishedCall = {
        ...callOf(tool, subagent),
        allowed: true,
        ran,
        hasAnswers: (answers) => hasAnswers(tool, answers),
      };
      return { kind: "finished", calls: [call] };
    }
    // The only event that follows a denial.
    case "PostToolBatch": {
      const { tool_calls: tools } = parseOrThrow(z.object({ tool_calls: z.array(Ended) }), event);
      const calls = tools.map((tool) => ({
        ...callOf(tool, subagent),
        response: typeof tool.tool_response === "string" ? tool.tool_response : "",
      }));
      return { kind: "finished", calls };
    }
    case "MessageDisplay": {
      const { message_id: message, delta: text, ...part } = parseOrThrow(Display, event);
      return background ? undefined : { kind: "replying", message, text, ...part };
    }
    case "Stop": {
      const end = event.background_tasks.length > 0 ? "background" : "done";
      return { kind: "ended", end, reply: event.last_assistant_message };
    }
    case "StopFailure": {
      const detail = event.last_assistant_message ?? event.error ?? "";
      const cause = /prompt is too long/i.test(detail)
        ? "context"
        : (CAUSES[event.error ?? ""] ?? "other");
      return background ? undefined : { kind: "ended", end: "failed", failure: { cause, detail } };
    }
    default:
      return undefined;
  }
}

/** A success has no exit code, and it need not be 0: `grep` finding nothing counts as one. */
function shellResultOf(response: unknown, error: string | undefined): ShellResult | undefined {
  const output = Output.safeParse(response).data;
  if (output?.backgroundTaskId) return { output: "It goes on in the background." };
  if (output) return { output: [output.stdout, output.stderr].filter(Boolean).join("\n") };
  return error === undefined ? undefined : failedRun(error);
}

export function failedRun(error: string): ShellResult {
  const [lead = "", code] = /^Exit code (\d{1,10})(?:\n|$)/.exec(error) ?? [];
  return {
    exitCode: code === undefined ? undefined : Number(code),
    output: error.slice(lead.length),
  };
}

async function readSessionState({
  session,
  transcript,
  process,
}: TerminalRecord): Promise<SessionState | undefined> {
  if (transcript === undefined) return undefined;
  // Found from the transcript's path, since the terminal may have a CLAUDE_CONFIG_DIR of its own.
  const folder = join(transcript, "..", "..", "..", "sessions");
  for (const name of process ? [`${process.pid}.json`] : await readdir(folder)) {
    const found = await readJson(Status, join(folder, name)).catch(() => undefined);
    if (found?.sessionId !== session) {
      if (process && found?.sessionSince) return { state: "closed", since: found.sessionSince };
      continue;
    }
    const status = found.status === "shell" ? "idle" : found.status;
    const state = found.entrypoint?.startsWith("sdk") ? "unattended" : status;
    return state && { state, since: found.statusUpdatedAt };
  }
  return undefined;
}

async function readCallRecord(
  transcript: string,
  call: string,
  offset: number,
): Promise<CallRecord | undefined> {
  const lines = await lastLines(CallLine, transcript, { offset, containing: call });
  return lines.map((line) => callRecordIn(line, call)).findLast(Boolean);
}

function callRecordIn(line: z.infer<typeof CallLine>, call: string): CallRecord | undefined {
  if ("type" in line)
    return line.toolUseId === call ? { allowed: true, at: Date.parse(line.timestamp) } : undefined;
  if (line.message.content[0].tool_use_id !== call) return undefined;
  if (line.toolDenialKind === "user-rejected") return { allowed: false, by: "desk" };
  const { decision, source } = line.permissionDecision ?? {};
  if (decision !== "accept" && decision !== "reject") return undefined;
  return { allowed: decision === "accept", by: source === "hook" ? "hook" : "desk" };
}
