import { join } from "node:path";
import type { Description } from "../description.ts";
import { readCell } from "../sessions/sqlite.ts";

export const opencode: Description = {
  id: "opencode",
  name: "OpenCode",
  program: "opencode",
  checked: "with the real program",
  settings: [".opencode", ".config/opencode", "opencode.json", "opencode.jsonc"],
  acp: {
    command: "opencode",
    args: ["acp"],
    // It has no asking mode, and by default asks about none of these. A subagent's requests
    // never reach the client, so one would wait for ever.
    asking: {
      env: {
        OPENCODE_PERMISSION: JSON.stringify({
          bash: "ask",
          edit: "ask",
          webfetch: "ask",
          task: "deny",
        }),
      },
    },
    asksAbout: "Commands, edits and fetches",
    install: "Run `npm install -g opencode-ai`.",
    signIn: "Run `opencode auth login` on that machine.",
  },
  sessions: {
    path: ({ home, env }) =>
      join(env.XDG_DATA_HOME?.trim() || join(home, ".local", "share"), "opencode", "opencode.db"),
    async foldersOf(session, path) {
      return [await readCell(path, { table: "session", column: "directory", key: "id" }, session)];
    },
  },
};
