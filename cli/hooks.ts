import { join } from "node:path";
import {
  describeTmuxSession,
  installHooks,
  listHooks,
  removeHooks,
  type HooksResult,
} from "../bridge/index.ts";
import type { OfferContext } from "./offers.ts";
import type { CliOptions } from "./usage.ts";

export function installCommand({ home, dist }: CliOptions, ...agents: string[]): number {
  return print(installHooks(home, join(dist, "hook.cjs"), agents));
}

export function removeCommand({ home }: CliOptions, ...agents: string[]): number {
  return print(removeHooks(home, agents));
}

export async function whichCommand(_: CliOptions, session: string, agent?: string): Promise<void> {
  if (session.trim() === "") throw new Error("Name one tmux session.");
  console.log(await describeTmuxSession(session, agent));
}

export async function offerHooks({ home, dist, yes, confirm, say }: OfferContext): Promise<void> {
  const agents = listHooks(home);
  const fresh = agents.filter(({ installed }) => !installed);
  const names = fresh.map(({ name }) => name).join(", ");
  const detail = `This adds hooks to:\n${fresh.map(({ path }) => `  ${path}`).join("\n")}`;
  const question = `Relay your terminal sessions of ${names} too?`;
  // --yes is not taken as consent to change other programs' settings.
  const agreed = fresh.length === 0 || (!yes && (await confirm(question, detail)));
  if (!agreed) say(`To relay ${names} from a terminal: gravity-relay hooks install`);
  // Hooks that are already installed are brought up to this release.
  const ids = agents.filter(({ installed }) => installed || agreed).map(({ id }) => id);
  if (ids.length === 0) return;
  const { lines, problems } = installHooks(home, join(dist, "hook.cjs"), ids);
  for (const line of [...lines, ...problems]) say(line);
}

function print({ lines, problems }: HooksResult): number {
  for (const line of lines) console.log(line);
  for (const problem of problems) console.error(problem);
  if (lines.length + problems.length === 0) console.log("No hooks were installed.");
  return problems.length > 0 ? 1 : 0;
}
