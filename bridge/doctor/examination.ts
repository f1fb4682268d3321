import type { Check } from "../../protocol/routes.ts";

/** What a fresh look at one agent in one folder showed. */
export interface Examination extends Omit<Check, "name"> {
  /** Nothing suggests that it is used on this machine, so it fails only if no other agent works. */
  unused?: boolean;
  /** For the report: the form of what the agent sent, and none of its content. */
  shapes?: unknown;
}
