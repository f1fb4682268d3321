import { createHash } from "node:crypto";
import { realpathSync } from "node:fs";
import { join, resolve } from "node:path";
import * as z from "zod";
import { listState, readIfSound, writeState } from "./files.ts";

export const Folder = z.object({ path: z.string(), enabled: z.boolean() });

/** One spelling for each folder: links followed, and letter case as it is on disk. */
export function realFolder(path: string): string {
  try {
    return realpathSync.native(path);
  } catch {
    return resolve(path);
  }
}

export function workspaceId(realPath: string): string {
  return createHash("sha256").update(realPath).digest("hex").slice(0, 16);
}

/** The owner's yes or no for each folder. A file apiece, so that two windows never overwrite each other. */
export class Folders {
  constructor(private readonly home: string) {}

  /** Undefined until the owner has been asked. */
  answer(path: string): boolean | undefined {
    return read(this.file(realFolder(path)))?.enabled;
  }

  /** Read from disk each time, so that "off" holds at once. */
  isEnabled(path: string): boolean {
    return this.answer(path) === true;
  }

  set(path: string, enabled: boolean): void {
    const real = realFolder(path);
    writeState(this.file(real), { path: real, enabled });
  }

  enabled(): string[] {
    return listState(join(this.home, "folders")).flatMap((file) => {
      const folder = read(file);
      return folder?.enabled ? [folder.path] : [];
    });
  }

  private file(realPath: string): string {
    return join(this.home, "folders", `${workspaceId(realPath)}.json`);
  }
}

/** A damaged answer is no answer: the folder is off, and the owner is asked again. */
function read(file: string): z.infer<typeof Folder> | undefined {
  return readIfSound(Folder, file);
}
