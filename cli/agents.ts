import { listAgents, profileOf, setOptIn, type AgentSummary } from "../bridge/index.ts";
import { visible } from "../protocol/text.ts";
import { confirmChange } from "./terminal.ts";
import type { CliOptions } from "./usage.ts";

export function agentsCommand({ home, json }: CliOptions & { json?: boolean }): void {
  const list = listAgents(home);
  if (json) console.log(JSON.stringify(list, undefined, 2));
  else console.log(visible(list.agents.map(describe).join("\n\n")));
}

export const enableAgentCommand = (options: CliOptions, id: string): Promise<number> =>
  optIn(options, id, true);
export const disableAgentCommand = (options: CliOptions, id: string): Promise<number> =>
  optIn(options, id, false);

async function optIn({ home, yes }: CliOptions, id: string, enabled: boolean): Promise<number> {
  const agent = profileOf(id);
  const { warning } = agent.acp;
  if (!warning)
    throw new Error(`${agent.name} has no such switch: it is offered wherever it is installed.`);
  if (enabled) console.log(warning);
  const question = `Let /new start ${agent.name} on this machine?`;
  if (enabled && !yes && !(await confirmChange(question))) return 1;
  setOptIn(home, agent, enabled);
  console.log(`${agent.name} can ${enabled ? "now" : "no longer"} be started from Discord.`);
  return 0;
}

function describe(agent: AgentSummary): string {
  const { id, name, checked, terminal, acp, remedy, hooks, sessions } = agent;
  const { mode, options, env } = acp.asking;
  const asking = Object.entries({ mode, ...options, ...env })
    .flatMap(([setting, value]) => (value === undefined ? [] : `${setting}=${value}`))
    .join(", ");
  const rows = {
    "/new": remedy ?? `ready: /new agent:${id}`,
    runs: [acp.command, ...acp.args].join(" "),
    "asks about": acp.asksAbout,
    "asks by": asking || "its own rules",
    "at the desk": hooks ? "followed through its hooks" : "not followed",
    sessions: sessions.path,
    checked,
  };
  return [
    `${name}: ${terminal.path ?? acp.path ?? "not installed"}`,
    ...Object.entries(rows).map(([label, text]) => `  ${label.padEnd(12)} ${text}`),
  ].join("\n");
}
