import { existsSync } from "node:fs";
import { basename, dirname, isAbsolute, join, relative, sep } from "node:path";
import { FILE_HEADERS_ONLY, formatPatch, structuredPatch } from "diff";
import type { Changes } from "../../../../protocol/request.ts";
import { realFolder } from "../../../state/folders.ts";
import { isInside } from "../../inside.ts";
import { samePath } from "../paths.ts";
import type { Page } from "../steps.ts";
import { textAt } from "./artifacts.ts";
import { noteOf, type Edit } from "./notes.ts";

/** Bounds the time that one file's diff can take, at any size. */
const MAX_CHANGED_LINES = 3000;

export function isSameFile(a: string, b: string): boolean {
  return samePath(a, b, process.platform) || samePath(realFile(a), realFile(b), process.platform);
}

/** Each file's first edit since it was last accepted or rejected, unless it is as it was. */
export function pendingEdits(steps: Page): Edit[] {
  const pending = new Map<string, Edit>();
  for (const note of steps.flatMap((step) => (step ? noteOf(step) : []))) {
    if (note.kind === "edit" && !pending.has(keyOf(note.path))) pending.set(keyOf(note.path), note);
    if (note.kind === "reviewed") for (const path of note.paths) pending.delete(keyOf(path));
  }
  return [...pending.values()].filter((edit) => !isUndone(edit));
}

function isUndone({ path, before }: Edit): boolean {
  return before === undefined ? !existsSync(path) : before === textAt(path);
}

/** The path within the first of `folders` that holds it, with links followed. */
export function pathWithin(folders: string[], path: string): string | undefined {
  const real = realFile(path);
  const inner = folders.findIndex((folder) => isInside(folder, real));
  const folder = folders[inner];
  if (folder === undefined || !isAbsolute(path)) return undefined;
  return relative(inner === 0 ? folder : dirname(folder), real).replaceAll(sep, "/");
}

/** Each file's text and its number of hunks, by its full path. */
export type Shown = Map<string, { text: string | undefined; hunks: number }>;

export interface Diff extends Changes {
  shown: Shown;
  /** False if some file's changes cannot be shown. */
  whole: boolean;
}

/** From before the agent's edits to what is on disk now, which is what a rejection would undo. */
export function diffOf(edits: Edit[], folders: string[]): Diff {
  const result: Diff = { files: [], diff: "", shown: new Map(), whole: true };
  for (const { path, before } of edits) {
    const name = pathWithin(folders, path) ?? basename(path);
    const after = textAt(path);
    const readable = before !== null && (after !== undefined || !existsSync(path));
    const patch =
      readable && !after?.includes("\0")
        ? structuredPatch(
            before === undefined ? "/dev/null" : `a/${name}`,
            after === undefined ? "/dev/null" : `b/${name}`,
            before ?? "",
            after ?? "",
            undefined,
            undefined,
            {
              context: 3,
              maxEditLength: before && after ? MAX_CHANGED_LINES : 10 * MAX_CHANGED_LINES,
            },
          )
        : undefined;
    const lines = patch?.hunks.flatMap((hunk) => hunk.lines) ?? [];
    const count = (sign: string): number => lines.filter((line) => line.startsWith(sign)).length;
    const starts = lines.filter(
      (line, at) => /^[+-]/.test(line) && !/^[-+\\]/.test(lines[at - 1] ?? ""),
    );
    result.files.push({ path: name, added: count("+"), removed: count("-") });
    result.shown.set(path, { text: after, hunks: starts.length });
    if (patch) result.diff += formatPatch(patch, FILE_HEADERS_ONLY);
    else result.whole = false;
  }
  return result;
}

/** A deleted file has no real path, but its folder may. */
function realFile(path: string): string {
  return existsSync(path) ? realFolder(path) : join(realFolder(dirname(path)), basename(path));
}

function keyOf(path: string): string {
  const real = realFile(path);
  return process.platform === "linux" ? real : real.toLowerCase();
}
