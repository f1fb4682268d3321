import { join } from "node:path";
import * as z from "zod";
import { LIMITS } from "../../../../protocol/limits.ts";
import { readIfSound, writeState } from "../../../state/files.ts";
import { Folders, workspaceId } from "../../../state/folders.ts";
import { warnIfFails } from "../../../system/log.ts";
import type { AdapterContext } from "../../adapter.ts";

const Cursor = z.object({
  /** When the latest reported turn began. */
  startedAt: z.number(),
  /** The step after that turn's first, or once the turn has ended, the step after its last. */
  next: z.int().min(0),
  ended: z.boolean(),
});
export type Cursor = z.infer<typeof Cursor>;

const Stored = z.object({
  /** When a bridge first followed this workspace. */
  since: z.number(),
  conversations: z.record(z.string(), Cursor),
});
type Stored = z.infer<typeof Stored>;

/** Stores how far each conversation has been reported, so the next bridge knows what it missed. */
export class Cursors {
  /** Earlier turns are history: no bridge had run here yet, or the folder was off. */
  readonly since: number;
  private readonly file: string;
  private stored: Stored;

  constructor(private readonly context: Pick<AdapterContext, "folder" | "stateHome" | "log">) {
    const { folder, stateHome } = context;
    const now = Date.now();
    this.file = join(stateHome, "cursors", `${workspaceId(folder)}.json`);
    const found = readIfSound(Stored, this.file);
    this.stored = found ?? { since: now, conversations: {} };
    const enabledAt = new Folders(stateHome).answeredAt(folder);
    this.since = Math.max(this.stored.since, enabledAt, now - LIMITS.historyMs);
    if (!found) this.save();
  }

  get(conversation: string): Cursor | undefined {
    const cursor = this.stored.conversations[conversation];
    return cursor && cursor.startedAt >= this.since ? cursor : undefined;
  }

  set(conversation: string, cursor: Cursor): void {
    // Read again first, since another bridge may follow the same folder.
    const { since, conversations } = readIfSound(Stored, this.file) ?? this.stored;
    const oldest = Date.now() - LIMITS.historyMs;
    const kept = Object.entries(conversations).filter(([, { startedAt }]) => startedAt >= oldest);
    this.stored = { since, conversations: { ...Object.fromEntries(kept), [conversation]: cursor } };
    this.save();
  }

  /** A failed save is only logged: a turn is then reported again, which the relay ignores. */
  private save(): void {
    const lead = "Antigravity's progress could not be saved: ";
    warnIfFails(this.context.log, () => writeState(this.file, this.stored), lead);
  }
}
