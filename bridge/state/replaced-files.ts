// A copy of each file that the bridge wrote over without knowing whose work it held.
import { randomBytes } from "node:crypto";
import { mkdirSync } from "node:fs";
import { basename, join } from "node:path";
import { LIMITS } from "../../protocol/limits.ts";
import { createFile, listFolder } from "../system/files.ts";
import { pruneState } from "./files.ts";

export const REPLACED_FOLDER = "replaced-files";

/** Gives the copy's path, once it is on the disk. */
export function keepReplaced(home: string, path: string, bytes: Buffer): string {
  const folder = join(home, REPLACED_FOLDER);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const copy = join(folder, `${randomBytes(4).toString("hex")}-${basename(path)}`);
  createFile(copy, bytes);
  return copy;
}

export function pruneReplacedFiles(home: string, now: number): void {
  const folder = join(home, REPLACED_FOLDER);
  const copies = listFolder(folder).map((name) => join(folder, name));
  pruneState(copies, now - LIMITS.historyMs);
}
