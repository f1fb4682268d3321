import type { DeskPart, PartContext } from "../description.ts";

/** How an agent's own hooks tell us of the sessions that people start in terminals. */
export interface Hooks {
  start(context: PartContext): DeskPart;
}
