import type { Agent, Surroundings } from "./adapter.ts";
import { installedAntigravity } from "./antigravity/index.ts";

export function registeredAgents(surroundings: Surroundings = {}): Agent[] {
  return [installedAntigravity(surroundings)];
}
