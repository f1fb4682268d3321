import { join } from "node:path";
import * as z from "zod";
import { readIfSound, writeState } from "../state/files.ts";
import type { Description } from "./description.ts";

export const OptIn = z.object({ enabled: z.boolean() });

/** Whether the owner has accepted this agent's warning. A damaged answer is no answer. */
export function isOptedIn(stateHome: string, agent: Description): boolean {
  return readIfSound(OptIn, fileOf(stateHome, agent))?.enabled === true;
}

export function setOptIn(stateHome: string, agent: Description, enabled: boolean): void {
  writeState(fileOf(stateHome, agent), { enabled });
}

function fileOf(stateHome: string, { id }: Description): string {
  return join(stateHome, "agents", `${id}.json`);
}
