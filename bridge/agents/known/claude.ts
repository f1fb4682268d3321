import { join } from "node:path";
import * as z from "zod";
import type { Description } from "../description.ts";
import { findFile, firstLineLike } from "../sessions/files.ts";

export const claude: Description = {
  id: "claude",
  name: "Claude Code",
  program: "claude",
  checked: "with the real program",
  settings: [".claude", ".claude.json", ".mcp.json"],
  acp: {
    command: "claude-agent-acp",
    args: [],
    // It starts in `auto`, which runs commands without asking.
    asking: { mode: "default" },
    install: "Run `npm install -g @agentclientprotocol/claude-agent-acp`.",
    signIn: "Set ANTHROPIC_API_KEY where the bridge runs.",
  },
  sessions: {
    path: ({ home, env }) =>
      join(env.CLAUDE_CONFIG_DIR?.trim() || join(home, ".claude"), "projects"),
    // A project folder's name is a lossy form of its path, so only the transcript can tell.
    async foldersOf(session, path) {
      const file = await findFile(path, 1, (name) => name === `${session}.jsonl`);
      return [(await firstLineLike(z.object({ cwd: z.string() }), file)).cwd];
    },
  },
};
