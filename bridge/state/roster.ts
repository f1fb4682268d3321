import { rmSync } from "node:fs";
import { uptime } from "node:os";
import { join } from "node:path";
import * as z from "zod";
import { SECOND_MS } from "../../protocol/limits.ts";
import { VERSION } from "../../protocol/version.ts";
import { tryTo } from "../system/files.ts";
import { isOwnProcess } from "../system/processes.ts";
import { listState, readIfSound, writeState } from "./files.ts";
import { hasService, serviceFiles } from "./service.ts";

export const BridgeRole = z.enum(["service", "editor"]);
export type BridgeRole = z.infer<typeof BridgeRole>;

export const RosterEntry = z.object({
  role: BridgeRole,
  pid: z.int().min(1),
  at: z.number(),
  version: z.string(),
  /** The name of the bridge's state, and what is wrong in it. */
  state: z.string(),
  problem: z.string().optional(),
  /** The agents that it is connected for, and that a bridge of the other role is to leave to it. */
  leads: z.array(z.object({ folder: z.string(), agent: z.string() })),
});
export type RosterEntry = z.infer<typeof RosterEntry>;

interface RosterAgent {
  id: string;
  /** True of the terminal agents, which the service leads. An editor leads the others. */
  standby?: boolean;
}

interface RosterReport extends Pick<RosterEntry, "state" | "problem"> {
  hosts: { folder: string; agent: RosterAgent }[];
}

/** Where the service and the editor windows tell each other what they run. Unused with no service. */
export class Roster {
  private readonly file: string;
  private elsewhere: RosterEntry["leads"] = [];
  private written: string | undefined;

  constructor(
    private readonly home: string,
    private readonly role: BridgeRole,
    bridge: string,
  ) {
    this.file = join(serviceFiles(home).bridges, `${bridge}.json`);
  }

  /** Reads what the bridges of the other role lead. */
  read(): void {
    const others = listRoster(this.home).filter(({ role }) => role !== this.role);
    this.elsewhere = others.flatMap(({ leads }) => leads);
  }

  isLedElsewhere(folder: string, { id }: RosterAgent): boolean {
    return this.elsewhere.some((lead) => lead.folder === folder && lead.agent === id);
  }

  /** Writes only what has changed. If that fails, the others run the same agents as this bridge. */
  publish({ hosts, ...state }: RosterReport): void {
    const leads = hosts
      .filter(({ agent }) => this.role === (agent.standby ? "service" : "editor"))
      .map(({ folder, agent }) => ({ folder, agent: agent.id }));
    const report = { ...state, leads };
    const text = hasService(this.home) ? JSON.stringify(report) : undefined;
    // The entry is written again if a step of the clock has made it look older than the boot.
    const stands = text === undefined || isLive(readIfSound(RosterEntry, this.file));
    if (text === this.written && stands) return;
    try {
      this.written = text;
      if (text === undefined) return this.withdraw();
      for (const file of listState(serviceFiles(this.home).bridges)) {
        if (!isLive(readIfSound(RosterEntry, file))) rmSync(file, { force: true });
      }
      const who = { role: this.role, pid: process.pid, at: Date.now(), version: VERSION };
      writeState(this.file, { ...who, ...report });
    } catch {
      this.withdraw();
    }
  }

  withdraw(): void {
    // If this fails, the entry stops counting when this process ends.
    tryTo(() => rmSync(this.file, { force: true }));
  }
}

/** The service's entry, if it is running. */
export function runningService(home: string): RosterEntry | undefined {
  return listRoster(home).find(({ role }) => role === "service");
}

function listRoster(home: string): RosterEntry[] {
  const files = hasService(home) ? listState(serviceFiles(home).bridges) : [];
  return files.flatMap((file) => readIfSound(RosterEntry, file) ?? []).filter(isLive);
}

/** An entry from before the last boot names a pid that another process may have now. */
function isLive(entry: RosterEntry | undefined): boolean {
  return !!entry && entry.at > Date.now() - uptime() * SECOND_MS && isOwnProcess(entry.pid);
}
