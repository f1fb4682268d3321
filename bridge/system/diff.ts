// Builds the unified diffs that cards and `/diff` show.
import { isAbsolute, relative, sep } from "node:path";
import { FILE_HEADERS_ONLY, formatPatch, structuredPatch, type StructuredPatchHunk } from "diff";
import type { Changes } from "../../protocol/request.ts";
import { isInside } from "./paths.ts";

/** A whole file, or the part of it that changes. There is no `oldText` for a new file. */
export interface TextEdit {
  path: string;
  oldText?: string | null;
  newText: string;
}

export interface FileDiff extends Changes {
  /** The lines of all its hunks, each with its sign. */
  lines: string[];
  /** Too many lines changed to compare them, so all are shown as removed and added. */
  overLimit: boolean;
}

/** Undefined text means that there is no file. `maxChangedLines` bounds the time that it takes. */
export function diffFile(
  name: string,
  before: string | undefined,
  after: string | undefined,
  maxChangedLines = 1000,
): FileDiff {
  const [oldText, newText] = [before ?? "", after ?? ""];
  const options = { context: 3, maxEditLength: maxChangedLines };
  const patch = structuredPatch("", "", oldText, newText, undefined, undefined, options);
  const hunks = patch?.hunks ?? [replacement(oldText, newText)];
  const headers = {
    oldFileName: before === undefined ? "/dev/null" : `a/${name}`,
    newFileName: after === undefined ? "/dev/null" : `b/${name}`,
    oldHeader: undefined,
    newHeader: undefined,
  };
  const lines = hunks.flatMap((hunk) => hunk.lines);
  const count = (sign: string): number => lines.filter((line) => line.startsWith(sign)).length;
  return {
    files: [{ path: name, added: count("+"), removed: count("-") }],
    diff: formatPatch({ ...headers, hunks }, FILE_HEADERS_ONLY),
    lines,
    overLimit: patch === undefined,
  };
}

/** The edits that an agent describes. A file inside `folder` is named by its path from there. */
export function diffEdits(edits: TextEdit[], folder: string): Changes {
  const all = edits.map((edit) => diffEdit(edit, folder));
  // One entry for each file, however often it was edited.
  const files = new Map<string, Changes["files"][number]>();
  for (const { path, added, removed } of all.flatMap((changes) => changes.files)) {
    const sum = files.get(path) ?? { added: 0, removed: 0 };
    files.set(path, { path, added: sum.added + added, removed: sum.removed + removed });
  }
  return { files: [...files.values()], diff: all.map(({ diff }) => diff).join("") };
}

function diffEdit({ path, oldText, newText }: TextEdit, folder: string): Changes {
  const name = isAbsolute(path) && isInside(folder, path) ? relative(folder, path) : path;
  // A part of a file seldom ends with a line break, and needs no "No newline at end of file".
  const end = oldText && newText && ![oldText, newText].some((it) => it.endsWith("\n")) ? "\n" : "";
  const before = typeof oldText === "string" ? oldText + end : undefined;
  return diffFile(name.replaceAll(sep, "/"), before, newText + end);
}

function replacement(before: string, after: string): StructuredPatchHunk {
  const linesOf = (text: string): string[] => (text ? text.replace(/\n$/, "").split("\n") : []);
  const removed = linesOf(before).map((line) => `-${line}`);
  const added = linesOf(after).map((line) => `+${line}`);
  const lines = [...removed, ...added];
  return { oldStart: 1, oldLines: removed.length, newStart: 1, newLines: added.length, lines };
}
