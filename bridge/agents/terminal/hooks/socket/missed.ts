import { readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { LIMITS } from "../../../../../protocol/limits.ts";
import { pruneState } from "../../../../state/files.ts";
import { ignoring, listFolder } from "../../../../system/files.ts";
import { isPlainId, missedFolder } from "../wire.ts";

/** The calls that one agent's hooks made while no bridge listened. */
export class MissedCalls {
  private readonly folder: string;

  constructor(
    stateHome: string,
    agent: string,
    private readonly turnEvents: string[],
  ) {
    this.folder = missedFolder(stateHome, agent);
  }

  /** The sessions that have missed calls, in any workspace. */
  sessions(): string[] {
    return listFolder(this.folder);
  }

  /** Reports a lost prompt or reply once. Two bridges that both find it give the same key. */
  take(session: string, onGap: (key: string) => void): void {
    if (!isPlainId(session)) return;
    const file = join(this.folder, session);
    ignoring(["ENOENT"], () => {
      const { mtimeMs } = statSync(file);
      const events = readFileSync(file, "utf8").split("\n");
      if (events.some((event) => this.turnEvents.includes(event))) onGap(`missed-${mtimeMs}`);
      rmSync(file, { force: true });
    });
  }

  prune(): void {
    const files = this.sessions().map((session) => join(this.folder, session));
    pruneState(files, Date.now() - LIMITS.historyMs - LIMITS.requestMs);
  }
}
