import { createHash } from "node:crypto";
import { join } from "node:path";
import * as z from "zod";
import { textIn } from "../acp/wire.ts";
import type { Description } from "../description.ts";
import { findFiles, firstLineLike, readJson } from "../sessions/files.ts";
import { folderOf, geminiHooks } from "./gemini-hooks.ts";

const Opening = z.object({ sessionId: z.string(), projectHash: z.string() });
const Projects = z.object({ projects: z.record(z.string(), z.string()) });

export const gemini: Description = {
  id: "gemini",
  name: "Gemini CLI",
  program: "gemini",
  checked: "with the real program",
  settings: [".gemini"],
  acp: {
    command: "gemini",
    args: ["--acp"],
    asking: { mode: "default" },
    // It sends no arguments. The title is the command, and the text starts with where it runs.
    describe(call, folder) {
      if (call.kind === "fetch" && call.title?.endsWith('..."')) {
        return { note: "Gemini CLI cut this short. It may fetch addresses that are not shown." };
      }
      const here = textIn(call).startsWith(`[current working directory ${folder}]`);
      return call.kind === "execute" && here
        ? { action: "command", subject: call.title ?? "" }
        : undefined;
    },
    asksAbout: "Commands, edits and fetches",
    install: "Run `npm install -g @google/gemini-cli`.",
    signIn: "Set GEMINI_API_KEY where the bridge runs.",
  },
  sessions: {
    path: (user) => join(folderOf(user), "tmp"),
    async foldersOf(session, path) {
      // A file's name holds only the start of the id, and its first line only a hash of the folder.
      const ending = `-${session.slice(0, 8)}.jsonl`;
      for (const file of await findFiles(path, 2, (name) => name.endsWith(ending))) {
        const { sessionId, projectHash } = await firstLineLike(Opening, file);
        if (sessionId !== session) continue;
        const { projects } = await readJson(Projects, join(path, "..", "projects.json"));
        return Object.keys(projects).filter(
          (folder) => createHash("sha256").update(folder).digest("hex") === projectHash,
        );
      }
      throw new Error(`There is no such session in ${path}.`);
    },
  },
  hooks: geminiHooks,
};
