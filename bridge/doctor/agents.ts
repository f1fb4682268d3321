import { SECOND_MS } from "../../protocol/limits.ts";
import { messageOf } from "../../protocol/parse.ts";
import type { Check } from "../../protocol/routes.ts";
import type { AgentHealth, Examination } from "../agents/adapter.ts";
import type { DoctorOptions } from "./index.ts";

export interface Shapes {
  agent: string;
  shapes: unknown;
}

const RESTART = "Restart the agent. If it lasts, send us `gravity-relay doctor --report`.";

export async function agentChecks(
  { agents, home, running }: DoctorOptions,
  folders: string[],
): Promise<{ checks: Check[]; shapes: Shapes[] }> {
  const checks: Check[] = [];
  const shapes: Shapes[] = [];
  // A folder at a time, because each may scan the machine's processes.
  for (const folder of folders) {
    const results = await Promise.all(
      agents.map(async (agent) => {
        const health = running?.agents.find((it) => it.folder === folder && it.name === agent.name);
        const found = withHealth(await agent.examine?.(folder, home).catch(failure), health);
        return found ? [{ agent, ...found }] : [];
      }),
    );
    const oneWorks = results.flat().some(({ state }) => state === "ok");
    for (const { agent, state, detail, remedy, unused, shapes: seen } of results.flat()) {
      if (unused && oneWorks) continue;
      checks.push({ name: agent.name, state, detail: `${folder}: ${detail}`, remedy });
      if (seen !== undefined) shapes.push({ agent: agent.id, shapes: seen });
    }
  }
  return { checks, shapes };
}

/** A running bridge may have met a problem that a fresh check misses. The worse result wins. */
function withHealth(fresh: Examination | undefined, health?: AgentHealth): Examination | undefined {
  if (!health) return fresh;
  const ago = health.readAt && Math.round((Date.now() - health.readAt) / SECOND_MS);
  const read = ago === undefined ? "" : `This window's last good read was ${ago} s ago.`;
  const trouble = health.problem ?? (health.ready ? undefined : "This window has not found it.");
  if (trouble === undefined || (fresh && fresh.state !== "ok")) {
    return { state: "ok", ...fresh, detail: `${fresh?.detail ?? "Ready."} ${read}`.trim() };
  }
  const state = health.ready || fresh ? "degraded" : "failed";
  return { ...fresh, state, detail: `${trouble} ${read}`.trim(), remedy: RESTART };
}

function failure(error: unknown): Examination {
  return { state: "failed", detail: messageOf(error), remedy: RESTART };
}
