import { join } from "node:path";
import * as z from "zod";
import { parseJson } from "../../../../protocol/parse.ts";
import type { AgentProfile, UserAccount } from "../profile.ts";
import { settingsText } from "../sessions/files.ts";
import { claudeHooks, failedRun, claudeFolder } from "./claude-hooks.ts";
import { claudeQuotaOf } from "./claude-quota.ts";
import { claudeSessions } from "./claude-sessions.ts";

const Flags = z
  .object({ replace_all: z.boolean(), dangerouslyDisableSandbox: z.boolean() })
  .partial();

const Settings = z.object({ permissions: z.object({ defaultMode: z.string() }) });

const MANAGED: Partial<Record<NodeJS.Platform, string>> = {
  darwin: "/Library/Application Support/ClaudeCode",
  win32: "C:\\Program Files\\ClaudeCode",
};

const TASKS_CHANGED = "background_tasks_changed";
const RawMessage = z.object({
  message: z.union([
    z.object({ type: z.literal("result") }),
    z.object({
      type: z.literal("system"),
      subtype: z.literal(TASKS_CHANGED),
      tasks: z.array(z.object({ ambient: z.boolean().optional() })),
    }),
  ]),
});

export const claude: AgentProfile = {
  id: "claude",
  name: "Claude Code",
  program: "claude",
  checked: "with the real program",
  settings: [".claude", ".claude.json", ".mcp.json"],
  variables: {
    settings: ["CLAUDE_CONFIG_DIR"],
    signIn: /^(?:ANTHROPIC_|CLAUDE_CODE_(?:OAUTH_TOKEN|USE_))/,
  },
  acp: {
    command: "claude-agent-acp",
    args: [],
    asking: {
      // It starts in `auto`, which runs commands without asking.
      mode: "default",
      planning: { mode: "plan" },
      // Otherwise a `cd`, which it runs unasked, moves every later command from its card's folder.
      env: { CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR: "1" },
      meta: {
        claudeCode: {
          options: {
            // The model can enter plan mode by itself, where a classifier would answer in our place.
            settings: { useAutoModeDuringPlan: false },
            // Each suggestion is another call to the model, with the whole conversation.
            promptSuggestions: false,
          },
          // ACP version 1 has no word for background tasks, so we ask for Claude's own.
          emitRawSDKMessages: [{ type: "system", subtype: TASKS_CHANGED }, { type: "result" }],
        },
      },
    },
    // Claude's ACP server lacks the `dontAsk` mode, and asks about what that mode would deny.
    forbids: (_, user, folder) => (startingMode(user, folder) === "dontask" ? "yes" : undefined),
    describe({ name, rawInput }) {
      const input = Flags.safeParse(rawInput).data;
      if (name?.startsWith("mcp__")) return { action: "tool" };
      if (input?.replace_all) return { note: "Every occurrence is replaced." };
      return {
        ...(input?.dangerouslyDisableSandbox && { unsandboxed: true }),
        ...(name === "PowerShell" && { windowsShell: true }),
      };
    },
    fieldRoleOf: (name) => ({ writeInFor: /^(question_\d+)_custom$/.exec(name)?.[1] }),
    shellResultOf({ status, rawOutput }) {
      // These words are for its model. The command printed nothing.
      if (rawOutput === "(Bash completed with no output)") return { output: "" };
      return status === "failed" && typeof rawOutput === "string"
        ? failedRun(rawOutput)
        : undefined;
    },
    quotaOf: claudeQuotaOf,
    background: {
      method: "_claude/sdkMessage",
      read(params) {
        const message = RawMessage.safeParse(params).data?.message;
        if (message?.type !== "system") return message && { kind: "idle" };
        // An ambient task is Claude's own housekeeping.
        return { kind: "tasks", running: message.tasks.some(({ ambient }) => !ambient) };
      },
    },
    forks: true,
    asksAbout: "Commands, edits, fetches, plans, reads outside the folder",
    install: "Run `npm install -g @agentclientprotocol/claude-agent-acp`.",
    signIn: "Set ANTHROPIC_API_KEY where the bridge runs.",
  },
  sessions: {
    path: (user) => join(claudeFolder(user), "projects"),
    ...claudeSessions,
  },
  hooks: claudeHooks,
};

/** Its `defaultMode`, in lower case, from the first of its settings files that has one. */
function startingMode(user: UserAccount, folder: string): string | undefined {
  return [
    join(MANAGED[process.platform] ?? "/etc/claude-code", "managed-settings.json"),
    join(folder, ".claude", "settings.local.json"),
    join(folder, ".claude", "settings.json"),
    join(claudeFolder(user), "settings.json"),
  ]
    .map((file) => parseJson(Settings, settingsText(file)).value)
    .map((settings) => settings?.permissions.defaultMode.trim().toLowerCase())
    .find((mode) => mode !== undefined);
}
