import { realpathSync, statSync, writeFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import * as z from "zod";
import { orUndefined } from "../../protocol/parse.ts";
import { sha256 } from "../system/crypto.ts";
import { tryTo } from "../system/files.ts";
import { listState, readIfSound, writeState } from "./files.ts";

export const Folder = z.object({ path: z.string(), enabled: z.boolean() });

/** Every answer by its folder's id. One that is damaged is undefined. */
export type FolderAnswers = ReadonlyMap<string, z.infer<typeof Folder> | undefined>;

/** The coarsest file systems give two changes this close together the same time. */
const MTIME_STEP_MS = 2000;

/** "Off" must hold even on a full or read-only disk. Maps each unwritten file to its folder. */
const unsaved = new Map<string, string>();

/** One spelling for each folder: links followed, and letter case as it is on disk. */
export function realFolder(path: string): string {
  return orUndefined(() => realpathSync.native(path)) ?? resolve(path);
}

export function workspaceId(realPath: string): string {
  return sha256(realPath, 16);
}

/** The owner's yes or no for each folder. Each has a file, so that two windows never collide. */
export class Folders {
  private last: { answers: FolderAnswers; changedAt: number; settled: boolean } | undefined;

  constructor(private readonly home: string) {}

  /** Undefined until the owner has been asked. */
  answer(path: string): boolean | undefined {
    return read(this.file(realFolder(path)))?.enabled;
  }

  /** Read from disk each time, so that "off" holds at once. */
  isEnabled(path: string): boolean {
    return this.answer(path) === true;
  }

  /** When the owner's answer for the folder last changed, or Infinity if there is none. */
  answeredAt(path: string): number {
    return statSync(this.file(realFolder(path)), { throwIfNoEntry: false })?.mtimeMs ?? Infinity;
  }

  set(path: string, enabled: boolean): void {
    const real = realFolder(path);
    const file = this.file(real);
    if (this.answer(real) === enabled && !unsaved.has(file)) return;
    if (!enabled) unsaved.set(file, real);
    try {
      writeState(file, { path: real, enabled });
      unsaved.delete(file);
    } catch (error) {
      if (enabled) throw error;
      // A full disk still takes an empty file, which reads as a damaged answer, and so as off.
      if (tryTo(() => writeFileSync(file, "", { mode: 0o600 }))) unsaved.delete(file);
    }
  }

  /** The folders that are off in this process alone, since their answers could not be written. */
  unsaved(): string[] {
    return [...unsaved].flatMap(([file, path]) => (file === this.file(path) ? [path] : []));
  }

  enabled(): string[] {
    return [...this.readAll().values()].flatMap((folder) => (folder?.enabled ? [folder.path] : []));
  }

  /** Cheap enough for every event. It gives the same object for as long as no answer changes. */
  answers(): FolderAnswers {
    const { last } = this;
    const now = Date.now();
    const changedAt = statSync(join(this.home, "folders"), { throwIfNoEntry: false })?.mtimeMs ?? 0;
    if (last?.settled && last.changedAt === changedAt && unsaved.size === 0) return last.answers;
    const fresh = this.readAll();
    const answers = last && isDeepStrictEqual(last.answers, fresh) ? last.answers : fresh;
    this.last = { answers, changedAt, settled: now - changedAt > MTIME_STEP_MS };
    return answers;
  }

  private readAll(): FolderAnswers {
    const off = this.unsaved().map((path) => this.file(path));
    const files = [...listState(join(this.home, "folders")), ...off];
    return new Map(files.map((file) => [basename(file, ".json"), read(file)]));
  }

  private file(realPath: string): string {
    return join(this.home, "folders", `${workspaceId(realPath)}.json`);
  }
}

/** A damaged answer is no answer: the folder is off, and the owner is asked again. */
function read(file: string): z.infer<typeof Folder> | undefined {
  const path = unsaved.get(file);
  return path === undefined ? readIfSound(Folder, file) : { path, enabled: false };
}
