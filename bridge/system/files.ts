import { randomUUID } from "node:crypto";
import {
  chmodSync,
  chownSync,
  readdirSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";

/** The codes of the errors that say that there is no such file. */
export const MISSING = ["ENOENT", "ENOTDIR"];

export type FileContent = string | Uint8Array;

export interface ReplaceOptions {
  /** The mode to write with, before the umask. By default only the owner can read the file. */
  mode?: number;
  /** A file that exists keeps its own mode instead, and its owner too when we run as root. */
  keepPermissions?: boolean;
  /** Called just before each rename, so that it can throw to leave the remaining files alone. */
  beforeRename?: () => void;
}

/**
 * Writes each file to a draft beside it, then renames the drafts into place. A reader sees all of
 * the old file or all of the new, and a full disk changes nothing. A link at the path is replaced,
 * not followed, and other hard links keep the old content.
 */
export function replaceFiles(
  changes: [file: string, content: FileContent][],
  { mode = 0o600, keepPermissions = false, beforeRename }: ReplaceOptions = {},
): void {
  const drafts = new Map<string, string>();
  try {
    for (const [file, content] of changes) {
      const old = keepPermissions ? statSync(file, { throwIfNoEntry: false }) : undefined;
      const draft = draftOf(file);
      createFile(draft, content, old ? 0o600 : mode);
      drafts.set(draft, file);
      if (old && process.getuid?.() === 0) chownSync(draft, old.uid, old.gid);
      if (old) chmodSync(draft, old.mode);
    }
    for (const [draft, file] of drafts) {
      beforeRename?.();
      renameSync(draft, file);
      drafts.delete(draft);
    }
  } finally {
    for (const draft of drafts.keys()) rmSync(draft, { force: true });
  }
}

/** Flushes a new file to disk. Throws EEXIST if it exists. A write that fails leaves no file. */
export function createFile(file: string, content: FileContent, mode = 0o600): void {
  try {
    writeFileSync(file, content, { flag: "wx", mode, flush: true });
  } catch (error) {
    const syscall = error instanceof Error && "syscall" in error && error.syscall;
    if (syscall === "write" || syscall === "fsync") rmSync(file, { force: true });
    throw error;
  }
}

export function draftOf(file: string): string {
  return `${file}.${randomUUID()}.tmp`;
}

/** Removes the drafts that a killed writer left. Only for a caller that has locked out the others. */
export function removeDrafts(file: string): void {
  for (const name of listFolder(dirname(file))) {
    const isDraft = name.startsWith(`${basename(file)}.`) && name.endsWith(".tmp");
    if (isDraft) rmSync(join(dirname(file), name), { force: true });
  }
}

/** The names in a folder, or none if it does not exist. */
export function listFolder(folder: string, { recursive = false } = {}): string[] {
  return ignoring(MISSING, () => readdirSync(folder, { recursive, encoding: "utf8" })) ?? [];
}

export function hasCode(error: unknown, code: string): boolean {
  return error instanceof Error && "code" in error && error.code === code;
}

export function isMissingFile(error: unknown): boolean {
  return MISSING.some((code) => hasCode(error, code));
}

/** What `work` gives, or undefined if it fails with one of those codes. */
export function ignoring<T>(codes: string[], work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    if (codes.some((code) => hasCode(error, code))) return undefined;
    throw error;
  }
}

/** False if `work` throws. For where the reason makes no difference. */
export function tryTo(work: () => void): boolean {
  try {
    work();
    return true;
  } catch {
    return false;
  }
}
