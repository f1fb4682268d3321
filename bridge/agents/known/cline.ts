import { join } from "node:path";
import * as z from "zod";
import { onPaths, writing, type Shown } from "../acp/shown.ts";
import type { Call } from "../acp/wire.ts";
import type { Description } from "../description.ts";
import { readJson } from "../sessions/files.ts";
import { clineHooks, folderOf } from "./cline-hooks.ts";

const Manifest = z.object({ cwd: z.string() });
const Reads = z.strictObject({ files: z.array(z.object({ path: z.string() })) });
const Edit = z.strictObject({
  path: z.string(),
  old_text: z.string().nullish(),
  new_text: z.string(),
});
const Patch = z.strictObject({ input: z.string() });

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
    describe: describeCall,
    asksAbout: "Each tool",
    install: "Run `npm install -g cline`.",
    signIn:
      "Run `cline auth` there, or set CLINE_PROVIDER and CLINE_API_KEY where the bridge runs.",
  },
  sessions: {
    path: (user) => join(folderOf(user), "data", "sessions"),
    async foldersOf(session, path) {
      return [(await readJson(Manifest, join(path, session, `${session}.json`))).cwd];
    },
  },
  hooks: clineHooks,
};

/** It gives neither locations nor diffs, and names the tool only in the title. */
function describeCall({ title = "", rawInput }: Call, folder: string): Partial<Shown> | undefined {
  switch (title.split(":")[0]) {
    case "read_files":
      return onPaths(
        "read",
        Reads.safeParse(rawInput).data?.files.map(({ path }) => path) ?? [],
        folder,
      );
    case "editor": {
      const edit = Edit.safeParse(rawInput).data;
      return (
        edit &&
        writing([{ path: edit.path, oldText: edit.old_text, newText: edit.new_text }], folder)
      );
    }
    case "apply_patch":
      return patching(Patch.safeParse(rawInput).data?.input ?? "", folder);
    case "spawn_agent":
    case "ux_verifier":
      return { note: "Its subagents run commands and edit files without asking." };
    default:
      return undefined;
  }
}

function patching(diff: string, folder: string): Shown | undefined {
  const [, ...parts] = diff.split(/^[ \t]*\*{3} *(?:\w+ File|Move to):(.*)$/im);
  const files = parts.flatMap((path, at) => {
    const count = (sign: RegExp): number => parts[at + 1]?.match(sign)?.length ?? 0;
    return at % 2 === 0 ? { path: path.trim(), added: count(/^\+/gm), removed: count(/^-/gm) } : [];
  });
  const shown = onPaths(
    "write",
    files.map(({ path }) => path),
    folder,
  );
  return shown && { ...shown, changes: { files, diff: `${diff.trimEnd()}\n` } };
}
