import * as z from "zod";
import { LIMITS } from "./limits.ts";

const id = z.string().min(1).max(256);
const field = z.string().max(LIMITS.fieldChars);
/** Short and plain enough to travel inside a button's id, or to name a file. */
export const Slug = z.string().regex(/^[\w-]{1,32}$/);
export const Name = z.string().trim().min(1).max(LIMITS.nameChars);

/** Names one wait on a machine. The machine itself is known from the socket. */
export const WaitRef = z.object({ workspace: Slug, agent: Slug, conversation: id, wait: id });
export type WaitRef = z.infer<typeof WaitRef>;

/** `other` stands for a meaning from a later release, which is never offered. */
export const Meaning = z.enum(["allow_once", "allow_longer", "deny", "other"]).catch("other");
export type Meaning = z.infer<typeof Meaning>;

export const Choice = z.object({ id: Slug, meaning: Meaning, takesReason: z.boolean().optional() });
export type Choice = z.infer<typeof Choice>;

/** What the agent waits for: exactly the content that a decision's digest covers. */
export const Ask = z.object({
  /** A kind that this release does not know can be answered only at the desk. */
  kind: z.enum(["permission", "desk"]).catch("desk"),
  action: z
    .enum(["command", "read", "write", "file", "url", "tool", "input", "other"])
    .catch("other"),
  /** The whole command, path, URL, or tool and arguments. Empty when the agent does not say. */
  subject: z.string().max(LIMITS.subjectChars),
  note: field.optional(),
  folder: field,
  choices: z.array(Choice).max(8),
});
export type Ask = z.infer<typeof Ask>;

export const Report = z.object({
  ref: WaitRef,
  ask: Ask,
  digest: id,
  title: z.string().max(LIMITS.titleChars),
  agentName: Name,
  branch: field.optional(),
});
export type Report = z.infer<typeof Report>;

export const Cause = z
  .enum([
    "changed",
    "lapsed",
    "unreachable",
    "refused",
    "unattributed",
    "timed_out",
    "cancelled",
    "disabled",
    "revoked",
    "other",
  ])
  .catch("other");
export type Cause = z.infer<typeof Cause>;

/** How a wait ended, or what came of a decision. */
export const Outcome = z.object({
  result: z.enum(["applied", "desk", "withdrawn", "failed", "unconfirmed"]).catch("unconfirmed"),
  /** Whether the agent may still be waiting. */
  waiting: z.boolean(),
  /** What was answered at the desk, where the agent recorded it. */
  answer: Meaning.optional(),
  cause: Cause.optional(),
  detail: z.string().max(LIMITS.detailChars).optional(),
});
export type Outcome = z.infer<typeof Outcome>;
