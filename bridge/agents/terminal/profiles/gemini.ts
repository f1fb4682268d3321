import { join, resolve } from "node:path";
import * as z from "zod";
import { CUT_SHORT, type CallDescription } from "../acp/describe-call.ts";
import { textIn, type AcpToolCall } from "../acp/wire.ts";
import { deskContent } from "../content.ts";
import { failedTurn, type SessionState, type HookSignal } from "../hooks/profile.ts";
import type { TerminalRecord } from "../hooks/records.ts";
import type { AgentProfile, UserAccount } from "../profile.ts";
import { lastLine, lastLines } from "../sessions/transcript.ts";
import { deniesCommands } from "./gemini-policies.ts";
import { geminiSessions, latestGeminiReply } from "./gemini-sessions.ts";
import {
  CommonEvent,
  contextOutput,
  hookGroups,
  parseOrThrow,
  ShellInput,
  ToolEvent,
  ignoringFailure,
} from "./shared/tool-hooks.ts";

/** The titles of calls that leave out their arguments: a subagent's task, a script, a plan. */
const BARE_TITLE =
  /^(?:Delegating to agent|Calling remote agent|Calling MCP tool:|Running browser agent|Requesting plan approval)/;
const OMITTED = "[Payload omitted due to length";

const Event = CommonEvent.extend({
  prompt: z.string().catch(""),
  notification_type: z.string().optional(),
  message: z.string().catch(""),
  details: z.object({ command: z.string().optional(), filePath: z.string().optional() }).catch({}),
});
type Event = z.infer<typeof Event>;

const Message = z.object({
  timestamp: z.string(),
  type: z.enum(["user", "gemini", "info", "error"]),
  content: z.string().catch(""),
});

/** In milliseconds, where other agents take seconds. */
const TIMEOUT = 10_000;
/** The key of a dialog that is not about a command. */
const OTHER = "other";

export const gemini: AgentProfile = {
  id: "gemini",
  name: "Gemini CLI",
  program: "gemini",
  checked: "with the real program",
  settings: [".gemini"],
  variables: {
    settings: ["GEMINI_CLI_HOME"],
    signIn: /^(?:GEMINI_API_KEY$|GOOGLE_(?:API_KEY|APPLICATION_|CLOUD_|GEMINI_|GENAI_))/,
  },
  acp: {
    command: "gemini",
    args: ["--acp"],
    asking: { mode: "default", planning: { mode: "plan" } },
    describe: describeCall,
    // Gemini's only sign that a command needs more than its sandbox is that it offers no "always".
    widensSandbox: (options) => !options.some(({ kind }) => kind === "allow_always"),
    // Gemini skips its policies for some commands, such as a build after an edit to a build file.
    forbids: ({ kind }, user, folder) =>
      kind === "execute" && deniesCommands(geminiFolder(user), folder) ? "perhaps" : undefined,
    asksAbout: "Commands, edits and fetches",
    install: "Run `npm install -g @google/gemini-cli`.",
    signIn: "Set GEMINI_API_KEY where the bridge runs.",
  },
  sessions: {
    path: (user) => join(geminiFolder(user), "tmp"),
    ...geminiSessions,
  },
  hooks: {
    settings: {
      format: "json",
      path: (user) => join(geminiFolder(user), "settings.json"),
      key: "hooks",
      // No BeforeTool: it can only refuse, and its failure could do so.
      entries: (command) =>
        hookGroups(ignoringFailure(command), {
          SessionStart: TIMEOUT,
          BeforeAgent: TIMEOUT,
          Notification: TIMEOUT,
          AfterTool: TIMEOUT,
          AfterAgent: TIMEOUT,
          SessionEnd: TIMEOUT,
        }),
    },
    turnEvents: ["BeforeAgent", "AfterAgent"],
    async read({ payload, cwd }) {
      const event = parseOrThrow(Event, payload);
      const signal = await signalOf(event, cwd);
      return signal && { session: event.session_id, transcript: event.transcript_path, signal };
    },
    addedContext: (text) => contextOutput("BeforeAgent", text),
    refusePrompt: (reason) => ({ decision: "deny", reason }),
    readLatestReply: latestGeminiReply,
    readSessionState,
  },
};

/** Gemini sends no arguments. The title is the command, and the text starts with where it runs. */
function describeCall(call: AcpToolCall, folder: string): Partial<CallDescription> | undefined {
  const [title, text] = [call.title ?? "", textIn(call)];
  if (call.kind !== "execute") {
    return BARE_TITLE.test(title) || text.startsWith(OMITTED)
      ? { incomplete: CUT_SHORT }
      : undefined;
  }
  // It never cuts a command short, so dots at the end are the command's own.
  if (text.startsWith(`[current working directory ${folder}]`)) {
    return { action: "command", subject: title, incomplete: undefined };
  }
  // A bracket in the path would end it early, so the card keeps the whole text, for a person.
  const inner = /^\[in (.*?)\](?: |$)/s.exec(text)?.[1];
  return inner === undefined
    ? undefined
    : { folder: resolve(folder, inner), incomplete: undefined };
}

function geminiFolder({ home, env }: UserAccount): string {
  return join(env.GEMINI_CLI_HOME?.trim() || home, ".gemini");
}

async function signalOf(event: Event, cwd: string): Promise<HookSignal | undefined> {
  switch (event.hook_event_name) {
    case "SessionStart":
      return { kind: "opened" };
    case "SessionEnd":
      return { kind: "closed" };
    case "BeforeAgent":
      return { kind: "prompted", prompt: event.prompt };
    case "Notification": {
      if (event.notification_type !== "ToolPermission") return undefined;
      const { command, filePath } = event.details;
      const action = command ? "command" : filePath ? "write" : "other";
      const subject = command ?? (filePath ? resolve(cwd, filePath) : event.message);
      const content = deskContent(action, subject, cwd);
      return { kind: "request", call: { key: command ?? OTHER }, content };
    }
    case "AfterTool": {
      const command = ShellInput.safeParse(parseOrThrow(ToolEvent, event).tool_input).data?.command;
      // Another tool's end shows only that the dialog has gone, and not how.
      return {
        kind: "finished",
        calls: [{ key: command ?? OTHER, allowed: command ? true : undefined }],
      };
    }
    case "AfterAgent": {
      // The event's own `prompt_response` repeats the reply's last chunk.
      const last = await lastLine(Message, event.transcript_path);
      if (last && hasFailed(last)) return failedTurn(last.content);
      const reply = last?.type === "gemini" ? last.content : undefined;
      return { kind: "ended", end: "done", reply };
    }
    default:
      return undefined;
  }
}

function hasFailed({ type, content }: z.infer<typeof Message>): boolean {
  return type === "error" || (type === "info" && content.startsWith("This request failed"));
}

/** A No at its dialog fires no hook. */
async function readSessionState({ transcript }: TerminalRecord): Promise<SessionState | undefined> {
  const last = (await lastLines(Message, transcript, { bytes: 16 * 1024 })).at(-1);
  if (last?.type !== "info" || !last.content.startsWith("Request cancelled")) return undefined;
  return { state: "idle", since: Date.parse(last.timestamp), end: "stopped" };
}
