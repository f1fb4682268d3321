import { join } from "node:path";
import * as z from "zod";
import type { Description } from "../description.ts";
import { findFile, firstLineLike } from "../sessions/files.ts";
import { claudeHooks, folderOf } from "./claude-hooks.ts";

const Flags = z
  .object({ replace_all: z.boolean(), dangerouslyDisableSandbox: z.boolean() })
  .partial();

export const claude: Description = {
  id: "claude",
  name: "Claude Code",
  program: "claude",
  checked: "with the real program",
  settings: [".claude", ".claude.json", ".mcp.json"],
  acp: {
    command: "claude-agent-acp",
    args: [],
    asking: {
      // It starts in `auto`, which runs commands without asking.
      mode: "default",
      // Otherwise a `cd`, which it runs unasked, moves every later command from its card's folder.
      env: { CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR: "1" },
      // The model can enter plan mode by itself, where a classifier would answer in our place.
      meta: { claudeCode: { options: { settings: { useAutoModeDuringPlan: false } } } },
    },
    describe({ name, rawInput }) {
      const input = Flags.safeParse(rawInput).data;
      if (name?.startsWith("mcp__")) return { action: "tool" };
      if (input?.replace_all) return { note: "Every occurrence is replaced." };
      return input?.dangerouslyDisableSandbox ? { unsandboxed: true } : undefined;
    },
    asksAbout: "Commands, edits, fetches, plans, reads outside the folder",
    install: "Run `npm install -g @agentclientprotocol/claude-agent-acp`.",
    signIn: "Set ANTHROPIC_API_KEY where the bridge runs.",
  },
  sessions: {
    path: (user) => join(folderOf(user), "projects"),
    // A project folder's name is a lossy form of its path, so only the transcript can tell.
    async foldersOf(session, path) {
      const file = await findFile(path, 1, (name) => name === `${session}.jsonl`);
      return [(await firstLineLike(z.object({ cwd: z.string() }), file)).cwd];
    },
  },
  hooks: claudeHooks,
};
