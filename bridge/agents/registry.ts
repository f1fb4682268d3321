import { Pool } from "./acp/pool.ts";
import type { Agent, Surroundings } from "./adapter.ts";
import { installedAntigravity } from "./antigravity/index.ts";
import type { Description, User } from "./description.ts";
import { resolveHome } from "./home.ts";
import { agy } from "./known/agy.ts";
import { claude } from "./known/claude.ts";
import { cline } from "./known/cline.ts";
import { codex } from "./known/codex.ts";
import { gemini } from "./known/gemini.ts";
import { hermes } from "./known/hermes.ts";
import { opencode } from "./known/opencode.ts";
import { terminalAgent } from "./terminal-agent.ts";

export const TERMINAL_AGENTS: Description[] = [claude, agy, cline, hermes, codex, gemini, opencode];

/** Any agent could loosen another's settings, so the seat belt takes them all. */
export const AGENT_SETTINGS: string[] = [
  ...new Set([".agent", ".antigravity", ...TERMINAL_AGENTS.flatMap(({ settings }) => settings)]),
];

export function registeredAgents(surroundings: Surroundings = {}): Agent[] {
  const [user, pool] = [currentUser(), new Pool()];
  return [
    installedAntigravity(surroundings),
    ...TERMINAL_AGENTS.map((agent) => terminalAgent(agent, user, pool)),
  ];
}

export function currentUser(env: NodeJS.ProcessEnv = process.env): User {
  return { home: resolveHome(env), env };
}

export function describedAgent(id: string): Description {
  const agent = TERMINAL_AGENTS.find((each) => each.id === id.trim().toLowerCase());
  if (agent) return agent;
  const ids = TERMINAL_AGENTS.map((each) => each.id).join(", ");
  throw new Error(`There is no terminal agent "${id}". There are: ${ids}.`);
}
