import * as z from "zod";
import { LIMITS } from "./limits.ts";
import { parseJson, type Parsed } from "./parse.ts";
import { Meaning, Name, Outcome, Report, Slug, WaitRef } from "./request.ts";

/** Close codes that tell a bridge not to treat the close as an outage. */
export const CLOSE = { revoked: 4001, tooNew: 4002 } as const;

export const AgentStatus = z.object({
  workspace: Slug,
  agent: Slug,
  /** The agent can be read, so decisions may be sent for it. */
  ready: z.boolean(),
  problem: z.string().max(LIMITS.detailChars).optional(),
});
export type AgentStatus = z.infer<typeof AgentStatus>;

/** The one journalled frame: it is sent until `ack` or `refused` names its id. */
export const OutcomeFrame = z.object({
  type: z.literal("outcome"),
  id: Slug,
  ref: WaitRef,
  decision: Slug.optional(),
  outcome: Outcome,
});
export type OutcomeFrame = z.infer<typeof OutcomeFrame>;

export const UpFrame = z.discriminatedUnion("type", [
  z.object({ type: z.literal("hello"), protocol: z.int().min(1), version: Name, bridge: Slug }),
  z.object({ type: z.literal("status"), agents: z.array(AgentStatus).max(128) }),
  Report.extend({ type: z.literal("waiting") }),
  OutcomeFrame,
  z.object({ type: z.literal("disabled"), id: Slug, workspace: Slug }),
]);
export type UpFrame = z.infer<typeof UpFrame>;

export const DecisionFrame = z.object({
  type: z.literal("decision"),
  id: Slug,
  ref: WaitRef,
  choice: Slug,
  meaning: Meaning,
  reason: z.string().optional(),
  digest: z.string(),
  /** On the relay's clock, which `welcome` gives. */
  expiresAt: z.number(),
});
export type DecisionFrame = z.infer<typeof DecisionFrame>;

export const DownFrame = z.discriminatedUnion("type", [
  z.object({ type: z.literal("welcome"), version: z.string(), now: z.number() }),
  z.object({ type: z.literal("watch"), ref: WaitRef }),
  DecisionFrame,
  z.object({ type: z.literal("ack"), id: Slug }),
  z.object({
    type: z.literal("refused"),
    code: z.string(),
    message: z.string(),
    id: Slug.optional(),
  }),
]);
export type DownFrame = z.infer<typeof DownFrame>;

/** A `refused` code: the same report may be sent again later. */
export const TOO_MANY_OPEN = "too_many_open";

const Envelope = z.object({ type: z.string(), id: Slug.optional().catch(undefined) });

/** `value` is undefined for a type from a later release, which both ends ignore. */
export type ParsedFrame<T> = Parsed<T | undefined> & { id?: string };

export function parseUp(text: string): ParsedFrame<UpFrame> {
  return parseFrame(UpFrame, text);
}

export function parseDown(text: string): ParsedFrame<DownFrame> {
  return parseFrame(DownFrame, text);
}

function parseFrame<T>(
  schema: z.ZodType<T> & { options: readonly { shape: { type: { value: string } } }[] },
  text: string,
): ParsedFrame<T> {
  const envelope = parseJson(Envelope, text);
  if (!envelope.ok) return envelope;
  const { type, id } = envelope.value;
  const known = schema.options.some((option) => option.shape.type.value === type);
  return { ...(known ? parseJson(schema, text) : { ok: true, value: undefined }), id };
}
