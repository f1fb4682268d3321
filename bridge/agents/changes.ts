import { isAbsolute, relative, sep } from "node:path";
import { FILE_HEADERS_ONLY, formatPatch, structuredPatch, type StructuredPatchHunk } from "diff";
import type { Changes } from "../../protocol/request.ts";

/** A whole file, or the part of it that changes. There is no `oldText` for a new file. */
export interface TextEdit {
  path: string;
  oldText?: string | null;
  newText: string;
}

/** Bounds the time that one diff can take. Past it, all is shown as removed and added. */
const MAX_CHANGED_LINES = 1000;

/** The edits that an agent describes, as a diff. */
export function changesOf(edits: TextEdit[], folder: string): Changes {
  const files = new Map<string, Changes["files"][number]>();
  let diff = "";
  for (const { path, oldText, newText } of edits) {
    const name = nameOf(path, folder);
    const before = oldText ?? "";
    const options = { context: 3, maxEditLength: MAX_CHANGED_LINES };
    const patch = structuredPatch("", "", before, newText, undefined, undefined, options);
    const hunks = patch?.hunks ?? [replacement(before, newText)];
    const names = {
      oldFileName: typeof oldText === "string" ? `a/${name}` : "/dev/null",
      newFileName: `b/${name}`,
    };
    diff += formatPatch(
      { ...names, oldHeader: undefined, newHeader: undefined, hunks },
      FILE_HEADERS_ONLY,
    );
    const file = files.get(name) ?? { path: name, added: 0, removed: 0 };
    const lines = hunks.flatMap((hunk) => hunk.lines);
    file.added += lines.filter((line) => line.startsWith("+")).length;
    file.removed += lines.filter((line) => line.startsWith("-")).length;
    files.set(name, file);
  }
  return { files: [...files.values()], diff };
}

function replacement(before: string, after: string): StructuredPatchHunk {
  const marked = (sign: string, text: string): string[] =>
    text === ""
      ? []
      : text
          .replace(/\n$/, "")
          .split("\n")
          .map((line) => sign + line);
  const [removed, added] = [marked("-", before), marked("+", after)];
  const lines = [...removed, ...added];
  return { oldStart: 1, oldLines: removed.length, newStart: 1, newLines: added.length, lines };
}

function nameOf(path: string, folder: string): string {
  const inner = isAbsolute(path) ? relative(folder, path) : path;
  const outside = isAbsolute(inner) || inner.split(sep)[0] === "..";
  return (outside ? path : inner).replaceAll(sep, "/");
}
