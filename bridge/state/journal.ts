import { randomBytes } from "node:crypto";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { JournalFrame } from "../../protocol/frames.ts";
import { messageOf } from "../../protocol/parse.ts";
import type { Log } from "../log.ts";
import { listState, readState, writeState } from "./files.ts";

const MAX_ENTRIES = 1000;

type WithoutId<Frame> = Frame extends unknown ? Omit<Frame, "id"> : never;
export type Entry = WithoutId<JournalFrame>;

/**
 * Frames that the relay has yet to acknowledge, a file each. Any bridge on the project may send
 * them, so those of a window that crashed go out with the next, and a repeat changes nothing.
 */
export class Journal {
  private readonly folder: string;
  private stamp = 0;

  constructor(
    home: string,
    machine: string,
    project: string,
    private readonly log: Log,
  ) {
    this.folder = join(home, "journal", machine, project);
  }

  /** Gives the frame even if it cannot be stored: the relay asks again about what it holds open. */
  append(entry: Entry): JournalFrame {
    // Ids sort in the order that they were made.
    this.stamp = Math.max(this.stamp + 1, Date.now());
    const id = `${this.stamp.toString(36).padStart(9, "0")}-${randomBytes(4).toString("hex")}`;
    const frame: JournalFrame = { ...entry, id };
    try {
      if (listState(this.folder).length >= MAX_ENTRIES) {
        throw new Error(`it already holds ${MAX_ENTRIES} entries`);
      }
      writeState(this.file(id), frame);
    } catch (error) {
      this.log.warn(`Could not write to the journal: ${messageOf(error)}`);
    }
    return frame;
  }

  entries(): JournalFrame[] {
    return listState(this.folder).flatMap((file) => {
      try {
        return readState(JournalFrame, file) ?? [];
      } catch (error) {
        this.log.warn(`Skipped a journal entry: ${messageOf(error)}`);
        return [];
      }
    });
  }

  remove(id: string): void {
    rmSync(this.file(id), { force: true });
  }

  private file(id: string): string {
    return join(this.folder, `${id}.json`);
  }
}
