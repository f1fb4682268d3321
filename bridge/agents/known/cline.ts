import { join } from "node:path";
import * as z from "zod";
import type { Description } from "../description.ts";
import { readJson } from "../sessions/files.ts";

const Manifest = z.object({ cwd: z.string() });

export const cline: Description = {
  id: "cline",
  name: "Cline",
  program: "cline",
  checked: "with the real program",
  settings: [".cline", ".clinerules"],
  acp: {
    command: "cline",
    args: ["--acp"],
    asking: { mode: "act", options: { auto_approve: false } },
    install: "Run `npm install -g cline`.",
    signIn: "Run `cline auth` on that machine.",
  },
  sessions: {
    path: ({ home }) => join(home, ".cline", "data", "sessions"),
    async foldersOf(session, path) {
      return [(await readJson(Manifest, join(path, session, `${session}.json`))).cwd];
    },
  },
};
