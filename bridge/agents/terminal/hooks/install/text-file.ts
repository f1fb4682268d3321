import {
  accessSync,
  constants,
  lstatSync,
  mkdirSync,
  readFileSync,
  realpathSync,
  rmSync,
} from "node:fs";
import { isUtf8 } from "node:buffer";
import { dirname } from "node:path";
import { ignoring, replaceFiles } from "../../../../system/files.ts";

const TRIES = 3;

class ChangedMeanwhile extends Error {}

/**
 * Changes someone else's file, and says whether it did. Its links, mode and byte order mark stay,
 * and a reader sees all of the old text or all of the new. "" stands for no file.
 */
export function editFile(path: string, edit: (text: string) => string, mode = 0o600): boolean {
  for (let tried = 1; ; tried += 1) {
    try {
      return editOnce(path, edit, mode);
    } catch (error) {
      if (!(error instanceof ChangedMeanwhile) || tried === TRIES) throw error;
    }
  }
}

function editOnce(path: string, edit: (text: string) => string, mode: number): boolean {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  const file = stats?.isSymbolicLink() ? realpathSync(path) : path;
  const bytes = readBytes(file);
  const before = decode(bytes);
  const after = edit(before);
  if (after === before) return false;
  // A rename would get past a file that its owner has made read-only.
  if (stats) accessSync(file, constants.W_OK);
  // The agent may save its settings at any moment, and its change must not be overwritten.
  const beforeRename = (): void => {
    if (!readBytes(file).equals(bytes)) throw new ChangedMeanwhile("it keeps changing");
  };
  if (after === "" && !stats?.isSymbolicLink()) {
    beforeRename();
    rmSync(file);
    return true;
  }
  // All that decoding can have dropped is a byte order mark.
  const mark = bytes.subarray(0, bytes.length - Buffer.byteLength(before));
  const content = Buffer.concat([mark, Buffer.from(after)]);
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  replaceFiles([[file, content]], { mode, keepPermissions: true, beforeRename });
  return true;
}

export function readText(file: string): string {
  return decode(readBytes(file));
}

function readBytes(file: string): Buffer {
  return ignoring(["ENOENT"], () => readFileSync(file)) ?? Buffer.alloc(0);
}

function decode(bytes: Buffer): string {
  if (!isUtf8(bytes) || bytes.includes(0)) throw new Error("it is not saved as UTF-8");
  return new TextDecoder().decode(bytes);
}
