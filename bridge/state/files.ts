import { mkdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import * as z from "zod";
import { messageOf, orUndefined, parseJson } from "../../protocol/parse.ts";
import {
  createFile,
  draftOf,
  ignoring,
  MISSING,
  listFolder,
  replaceFiles,
} from "../system/files.ts";

/** Every file says which format it has, so that a later release can migrate it. */
const FORMAT = 1;
const Formatted = z.object({ format: z.int() });

/** All that snapshots keep is in this part of the state folder. */
export const SNAPSHOTS_FOLDER = "turn-snapshots";

/** The folders in which one of this process's writes has failed, until a probe there works. */
const unwritable = new Set<string>();

/** Undefined if there is no such file. One that cannot be understood is an error that names it. */
export function readState<T>(schema: z.ZodType<T>, file: string): T | undefined {
  const text = ignoring(MISSING, () => new TextDecoder().decode(readFileSync(file)));
  if (text === undefined) return undefined;
  const stored = parseJson(Formatted, text);
  if (stored.ok && stored.value.format > FORMAT) {
    throw new Error(`${file} was written by a newer Gravity Relay. Update this one.`);
  }
  const parsed = parseJson(schema, text);
  if (!parsed.ok) throw new Error(`${file} is damaged (${parsed.problem}).`);
  return parsed.value;
}

/** Like `readState`, but a file that is damaged or unreadable counts as missing. */
export function readIfSound<T>(schema: z.ZodType<T>, file: string): T | undefined {
  return orUndefined(() => readState(schema, file));
}

/** Readers, in this process or another, see all of the old file or all of the new. */
export function writeState(file: string, value: object): void {
  writeInFolder(file, () => replaceFiles([[file, serialize(value)]]));
}

/** False if the file is there, whichever process made it. A write that fails leaves no file. */
export function createState(file: string, value: object): boolean {
  const create = (): boolean => {
    createFile(file, serialize(value));
    return true;
  };
  return writeInFolder(file, () => ignoring(["EEXIST"], create) ?? false);
}

function serialize(value: object): string {
  return `${JSON.stringify({ format: FORMAT, ...value })}\n`;
}

/** Makes the file's folder first, and remembers the folder for `writeProblem` if either step fails. */
function writeInFolder<T>(file: string, write: () => T): T {
  try {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    return write();
  } catch (error) {
    unwritable.add(dirname(file));
    throw error;
  }
}

/** Why the state folder cannot be written to. It tries `folders`, and those where a write failed. */
export function writeProblem(home: string, folders: string[] = []): string | undefined {
  const failed = [...unwritable].filter((folder) => folder.startsWith(home));
  for (const folder of [...failed, ...folders]) {
    const probe = draftOf(join(folder, "probe.json"));
    try {
      createState(probe, {});
      rmSync(probe, { force: true });
      unwritable.delete(folder);
    } catch (error) {
      return describeWriteError(error);
    }
  }
  return undefined;
}

/** Leaves out the file's name, so that the same cause always gives the same text. */
export function describeWriteError(error: unknown): string {
  return `Gravity Relay cannot write to its state folder (${messageOf(error).replace(/, \w+(?: '.*)?$/s, "")}).`;
}

export function listState(folder: string, { recursive = false } = {}): string[] {
  const names = listFolder(folder, { recursive }).filter((name) => name.endsWith(".json"));
  return names.sort().map((name) => join(folder, name));
}

/** Removes the files that have not changed since `before`. */
export function pruneState(files: string[], before: number): void {
  for (const file of files) {
    const changedAt = statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? before;
    if (changedAt < before) rmSync(file, { force: true });
  }
}

/** What a crash in `writeState` has left behind, and what is being written just now. */
export function listDrafts(home: string): string[] {
  const isDraft = (file: string): boolean => /\.json\.[\w-]+\.tmp$/.test(file);
  // Snapshots can be a great many files, and are pruned by themselves.
  const parts = listFolder(home).filter((name) => name !== SNAPSHOTS_FOLDER);
  return parts
    .map((name) => join(home, name))
    .flatMap((part) => [
      part,
      ...listFolder(part, { recursive: true }).map((name) => join(part, name)),
    ])
    .filter(isDraft);
}
