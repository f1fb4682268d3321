// The editor rejects a file back to before all of its pending edits, even those of a deleted
// conversation, which no card can show. This puts back whatever that removes beyond the card.
// That earlier text is unknown, so it cannot be told from a save that someone made just then.
// Whatever is written over is therefore kept.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { diffArrays } from "diff";
import { SECOND_MS } from "../../../../protocol/limits.ts";
import { textAt } from "../turns/artifacts.ts";
import { MAX_CHANGED_LINES, type ReviewedFile } from "./edits.ts";

/** The editor may save a file a little after its command has returned. */
const SAVE_MS = 2 * SECOND_MS;
const POLL_MS = 50;
const BOM = "\ufeff";

export interface RejectedFile extends ReviewedFile {
  /** The file before each of the agent's edits. An unrecorded review may have accepted any. */
  versions: string[];
  /** Takes what the file holds just before it is written over. Throws if that cannot be kept. */
  keep(bytes: Buffer): void;
}

/**
 * Leaves a rejected file as the card said it would be, if the rejection went further.
 * False if the editor has not saved the file yet.
 */
export function restoreIfSaved(path: string, file: RejectedFile): boolean {
  const { text, before, versions } = file;
  const now = textAt(path);
  if (now === text) return false;
  if (typeof before !== "string") return true;
  const stoppedShort = (lines: string[]): boolean =>
    versions.some((version) => linesOf(version).join("\n") === lines.join("\n")) ||
    isBetween(lines, linesOf(before), linesOf(text));
  if (existsSync(path) && stoppedShort(linesOf(now))) return true;
  // Keeping a copy takes time, in which the file may be saved again.
  let kept: Buffer | undefined;
  for (let held = bytesAt(path); held && !kept?.equals(held); held = bytesAt(path)) {
    file.keep(held);
    kept = held;
  }
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, withLineEndsOf(text ?? before, before));
  return true;
}

function bytesAt(path: string): Buffer | undefined {
  return existsSync(path) ? readFileSync(path) : undefined;
}

/** The same for files that the editor has yet to save. Each leaves `unsaved` once it is saved. */
export async function restoreOnceSaved(unsaved: Map<string, RejectedFile>): Promise<void> {
  const deadline = Date.now() + SAVE_MS;
  while (unsaved.size > 0 && Date.now() < deadline) {
    await pause(POLL_MS);
    for (const [path, file] of unsaved) {
      // A save that leaves the agent's edit in place is somebody's work, and not the rejection.
      if (!holdsEdit(textAt(path), file) && restoreIfSaved(path, file)) unsaved.delete(path);
    }
  }
}

/** Whether the lines that the latest edit added are still there, and those it removed are not. */
function holdsEdit(now: string | undefined, { text, versions }: RejectedFile): boolean {
  if (now === undefined || text === undefined) return false;
  const [present, early, late] = [countLines(now), countLines(versions.at(-1)), countLines(text)];
  const changed = [...early.keys(), ...late.keys()].filter((it) => early.get(it) !== late.get(it));
  const holds = (line: string): boolean => {
    const count = present.get(line) ?? 0;
    const [was, became] = [early.get(line) ?? 0, late.get(line) ?? 0];
    return became > was ? count >= became : count <= became;
  };
  return changed.length > 0 && changed.every(holds);
}

/** Whether undoing some or all of the hunks from `before` to `after` gives `lines`. */
function isBetween(lines: string[], before: string[], after: string[]): boolean {
  const changes = diffArrays(before, after, { maxEditLength: MAX_CHANGED_LINES }) ?? [];
  let ends = new Set([0]);
  const advance = (...sides: string[][]): void => {
    const next = [...ends].flatMap((from) =>
      sides
        .filter((side) => side.every((line, at) => lines[from + at] === line))
        .map((side) => from + side.length),
    );
    ends = new Set(next);
  };
  let hunk: Record<"removed" | "added", string[]> = { removed: [], added: [] };
  for (const { added, removed, value } of changes) {
    if (added) hunk.added = hunk.added.concat(value);
    else if (removed) hunk.removed = hunk.removed.concat(value);
    else {
      advance(hunk.removed, hunk.added);
      advance(value);
      hunk = { removed: [], added: [] };
    }
  }
  advance(hunk.removed, hunk.added);
  return ends.has(lines.length);
}

/** Text that is rebuilt from a diff may lack the file's byte order mark and its line ends. */
function linesOf(text = ""): string[] {
  const lines = text.slice(text.startsWith(BOM) ? 1 : 0).split(/\r?\n/);
  return lines.at(-1) === "" ? lines.slice(0, -1) : lines;
}

function countLines(text: string | undefined): Map<string, number> {
  const counts = new Map<string, number>();
  for (const line of linesOf(text)) counts.set(line, (counts.get(line) ?? 0) + 1);
  return counts;
}

function withLineEndsOf(model: string, text: string): string {
  const mark = model.startsWith(BOM) && !text.startsWith(BOM) ? BOM : "";
  const crlf = model.includes("\r\n") && !text.includes("\r");
  return mark + (crlf ? text.replaceAll("\n", "\r\n") : text);
}
