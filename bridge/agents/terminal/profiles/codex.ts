import { join } from "node:path";
import * as z from "zod";
import type { RequestContent } from "../../../../protocol/request.ts";
import { describePatch } from "../acp/describe-call.ts";
import type { SessionState, HookSignal } from "../hooks/profile.ts";
import type { TerminalRecord } from "../hooks/records.ts";
import { WAIT_SECONDS } from "../hooks/wire.ts";
import type { AgentProfile, UserAccount } from "../profile.ts";
import { settingsText } from "../sessions/files.ts";
import { lastLines } from "../sessions/transcript.ts";
import { codexSessions, latestCodexReply } from "./codex-sessions.ts";
import {
  PERMISSION_CHOICES,
  blockOutput,
  callOf,
  CommonEvent,
  contextOutput,
  hookGroups,
  toolStartOf,
  parseOrThrow,
  permissionOutput,
  ShellInput,
  ToolEvent,
  rawCallText,
} from "./shared/tool-hooks.ts";

const Event = CommonEvent.extend({
  turn_id: z.string().optional(),
  /** Set in a subagent. */
  agent_id: z.string().nullish(),
  prompt: z.string().catch(""),
  last_assistant_message: z.string().nullish(),
  tool_response: z.unknown().optional(),
});

const TurnMarker = z.object({
  timestamp: z.string(),
  type: z.literal("event_msg"),
  payload: z.object({
    type: z.enum(["task_started", "task_complete", "turn_aborted"]),
    error: z.object({ message: z.string() }).nullish().catch(undefined),
  }),
});

/** On the fields of its questions. Only the field for a written answer has a `questionId`. */
const FieldMeta = z.object({
  codex: z.object({ questionId: z.string(), isSecret: z.boolean() }).partial(),
});

export const codex: AgentProfile = {
  id: "codex",
  name: "Codex",
  program: "codex",
  checked: "with the real program",
  settings: [".codex"],
  variables: { settings: ["CODEX_HOME"], signIn: /^(?:OPENAI|CODEX)_(?:API_KEY|BASE_URL)$/ },
  acp: {
    command: "codex-acp",
    args: [],
    // Sessions start and load in `agent` mode, where a model answers in our place.
    asking: {
      mode: "read-only",
      planning: { option: { id: "collaboration_mode", on: "plan", off: "default" } },
    },
    fieldRoleOf(_, meta) {
      const field = FieldMeta.safeParse(meta).data?.codex;
      return { writeInFor: field?.questionId, secret: field?.isSecret };
    },
    // Codex asks only about commands that leave its sandbox.
    describe: ({ kind }) => (kind === "execute" ? { unsandboxed: true } : undefined),
    // Its ACP server asks even where the user's settings forbid asking.
    forbids: (_, user, folder) => (onlyReads(user, folder) ? "perhaps" : undefined),
    forks: true,
    asksAbout: "Edits, and commands that leave its read-only sandbox",
    install: "Run `npm install -g @agentclientprotocol/codex-acp`.",
    signIn: "Run `codex login` on that machine.",
  },
  sessions: {
    path: (user) => join(codexFolder(user), "sessions"),
    ...codexSessions,
  },
  hooks: {
    settings: {
      format: "json",
      path: (user) => join(codexFolder(user), "hooks.json"),
      key: "hooks",
      entries: (command) =>
        hookGroups(command, {
          UserPromptSubmit: 10,
          PreToolUse: 10,
          PermissionRequest: WAIT_SECONDS,
          PostToolUse: 10,
          Stop: 10,
          Interrupt: 3,
          SessionEnd: 3,
        }),
    },
    afterInstall: "It asks you to trust the new hooks when it next starts.",
    turnEvents: ["UserPromptSubmit", "Stop"],
    async read({ payload, cwd }) {
      const event = parseOrThrow(Event, payload);
      const signal = signalOf(event, cwd);
      const transcript = event.agent_id ? undefined : event.transcript_path;
      return signal && { session: event.session_id, transcript, signal };
    },
    addedContext: (text) => contextOutput("UserPromptSubmit", text),
    refusePrompt: blockOutput,
    readLatestReply: latestCodexReply,
    readSessionState,
    routes: {
      queue: (session, text) => ["queue", `--thread=${session}`, `--message=${text}`],
      stopKey: "Escape",
    },
  },
};

/** Whether its settings, in any profile, keep it to reading and let it ask for nothing more. */
function onlyReads(user: UserAccount, folder: string): boolean {
  const text = [codexFolder(user), join(folder, ".codex")]
    .map((it) => settingsText(join(it, "config.toml")))
    .join("\n");
  return (
    /^[ \t]*approval_policy\s*=\s*["']never["']/m.test(text) &&
    /^[ \t]*sandbox_mode\s*=\s*["']read-only["']/m.test(text)
  );
}

function codexFolder({ home, env }: UserAccount): string {
  return env.CODEX_HOME?.trim() || join(home, ".codex");
}

function signalOf(event: z.infer<typeof Event>, cwd: string): HookSignal | undefined {
  const background = Boolean(event.agent_id);
  switch (event.hook_event_name) {
    case "SessionEnd":
      return { kind: "closed" };
    case "UserPromptSubmit":
      return background
        ? undefined
        : { kind: "prompted", prompt: event.prompt, turn: event.turn_id };
    case "PreToolUse":
      return toolStartOf(event, background);
    case "PermissionRequest": {
      const tool = parseOrThrow(ToolEvent, event);
      const answering = { dialog: "hidden", output: permissionOutput } as const;
      return {
        kind: "request",
        call: callOf(tool),
        content: requestContentOf(tool, cwd),
        background,
        answering,
      };
    }
    case "PostToolUse": {
      const tool = parseOrThrow(ToolEvent, event);
      const output = event.tool_response;
      const ran = tool.tool_name === "Bash" && typeof output === "string" ? { output } : undefined;
      return { kind: "finished", calls: [{ ...callOf(tool), allowed: true, ran }] };
    }
    case "Stop":
      return { kind: "ended", end: "done", reply: event.last_assistant_message ?? undefined };
    case "Interrupt":
      return { kind: "ended", end: "stopped" };
    default:
      return undefined;
  }
}

/** In this event, `cwd` is the folder that the call runs in, and not the session's. */
function requestContentOf(tool: ToolEvent, folder: string): RequestContent {
  const base = { kind: "permission" as const, folder, choices: PERMISSION_CHOICES };
  const shell = ShellInput.safeParse(tool.tool_input).data;
  const note = shell?.description ?? undefined;
  if (shell && tool.tool_name === "Bash") {
    // Codex asks mostly in order to leave its sandbox, and the hook does not give the reason.
    return { ...base, action: "command", subject: shell.command, note, unsandboxed: true };
  }
  if (shell && tool.tool_name === "apply_patch") {
    // No rule answers it, since a patch that is asked about leaves the sandbox too.
    return {
      ...base,
      subject: shell.command,
      ...describePatch(shell.command, folder),
      action: "other",
      note,
    };
  }
  return {
    ...base,
    action: tool.tool_name.startsWith("mcp__") ? "tool" : "other",
    subject: rawCallText(tool),
  };
}

/** A turn that fails fires no hook. */
async function readSessionState({ transcript }: TerminalRecord): Promise<SessionState | undefined> {
  const stretch = { bytes: 64 * 1024, containing: '"event_msg"' };
  const last = (await lastLines(TurnMarker, transcript, stretch)).at(-1);
  if (!last || last.payload.type === "task_started") return undefined;
  const { type, error } = last.payload;
  const idle = { state: "idle", since: Date.parse(last.timestamp) } as const;
  if (!error) return { ...idle, end: type === "turn_aborted" ? "stopped" : "done" };
  return { ...idle, end: "failed", failure: { cause: "other", detail: error.message } };
}
