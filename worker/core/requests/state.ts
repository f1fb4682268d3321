import * as z from "zod";
import {
  QuestionAnswer,
  Cause,
  Meaning,
  ShellResult,
  RequestReport,
  type Choice,
  type RequestContent,
} from "../../../protocol/request.ts";
import { Actor } from "../policy/access.ts";
import { Allowance } from "../policy/allowance.ts";
import { Risk } from "../policy/risks.ts";
import { Rule } from "../policy/rule.ts";
import { Objection } from "../policy/evaluate.ts";
import { Machine } from "../machines/bridges.ts";

export const Decider = z.discriminatedUnion("kind", [
  Actor.extend({ kind: z.literal("person"), allowance: Allowance.optional() }),
  z.object({
    kind: z.literal("rule"),
    rules: z.array(Rule),
    /** Who saved those of them that are for one conversation. */
    savedBy: z.array(Actor).optional(),
  }),
  z.object({ kind: z.literal("auto"), forTurn: z.literal(true).optional() }),
]);
export type Decider = z.infer<typeof Decider>;

const Decision = z.object({
  id: z.string(),
  choice: z.string(),
  meaning: Meaning,
  reason: z.string().optional(),
  answers: z.array(QuestionAnswer).optional(),
  by: Decider,
  at: z.number(),
  expiresAt: z.number(),
});
export type Decision = z.infer<typeof Decision>;

const Explanation = z.object({ cause: Cause.optional(), detail: z.string().optional() });
export type Explanation = z.infer<typeof Explanation>;

export const RequestState = z.discriminatedUnion("name", [
  Explanation.extend({
    name: z.literal("open"),
    cancelledBy: z.string().optional(),
    /** The access, rule or auto mode behind its answer ended before that was delivered. */
    overruled: z.boolean().optional(),
    /** The answers so far, where there are several questions. */
    answers: z.array(QuestionAnswer).optional(),
  }),
  z.object({
    name: z.literal("decided"),
    decision: Decision,
    /** Only a held decision has never left the relay. A stalled one left, and its bridge is gone. */
    delivery: z.enum(["held", "sent", "stalled"]),
    /** It is held only until the roles of its approvers have been looked up. */
    checking: z.boolean().optional(),
  }),
  Explanation.extend({ name: z.literal("applied"), decision: Decision }),
  /** A prompt that was sent anyway accepted the review. `by` is unset if its sender is unknown. */
  z.object({ name: z.literal("accepted"), by: Actor.optional(), unused: Decision.optional() }),
  Explanation.extend({ name: z.literal("failed"), decision: Decision }),
  /** While `watching`, the agent may still wait, and proof may yet come. */
  Explanation.extend({ name: z.literal("unconfirmed"), decision: Decision, watching: z.boolean() }),
  z.object({ name: z.literal("desk"), answer: Meaning.optional(), decision: Decision.optional() }),
  Explanation.extend({ name: z.literal("withdrawn"), decision: Decision.optional() }),
  z.object({ name: z.literal("expired") }),
]);
export type RequestState = z.infer<typeof RequestState>;

/** What the project's policy has to say on a card. */
const PolicyNotes = z.object({
  findings: z.array(Risk),
  /** A rule that matches it. */
  rule: Rule.optional(),
  /** Why auto mode, which is on, does not answer. */
  notAuto: z.enum([...Objection.options, "prompter"]).optional(),
  offers: z.array(Allowance).optional(),
});
export type PolicyNotes = z.infer<typeof PolicyNotes>;

export const StoredRequest = z.object({
  id: z.string(),
  conversation: z.string(),
  machine: Machine,
  /** The bridges that saw the agent waiting, in the order that they are asked to answer it. */
  bridges: z.array(z.string()),
  /** Grows whenever earlier buttons must stop working. */
  revision: z.int(),
  report: RequestReport,
  state: RequestState,
  /** Its owner is at the desk, and it has no card yet. */
  hidden: z.boolean(),
  /** Its card is in the channel, since it began in no conversation. */
  inChannel: z.boolean().optional(),
  /** The interaction that last changed it, to spot a repeat. Earlier ones name an old revision. */
  clicked: z.string().optional(),
  /** The allowance that was last given on its card, by whom and in which interaction. */
  given: Allowance.extend({ user: z.string(), source: z.string() }).optional(),
  ran: ShellResult.optional(),
  notes: PolicyNotes.optional(),
  /** Who may have started the turn that it belongs to, from Discord. */
  prompters: z.array(Actor).optional(),
  /** The digest that was last answered. No rule or auto mode answers that content a second time. */
  answered: z.string().optional(),
  /** Its current entry in the audit. */
  entry: z.int().optional(),
  /** It was answered automatically, and has a line in a summary instead of a card. */
  recorded: z.boolean().optional(),
  /** While it waits for a person: when its one reminder is due, or that it has had it. */
  reminder: z.union([z.number(), z.literal("sent")]).optional(),
  createdAt: z.number(),
  expiresAt: z.number(),
});
export type StoredRequest = z.infer<typeof StoredRequest>;

/** Whether the agent may still be waiting on the request. */
export function isLive(state: RequestState): boolean {
  return state.name === "open" || state.name === "decided" || isWatched(state);
}

/** Whether the agent cannot go on without an answer. A review does not hold it up. */
export function blocks({ ask }: RequestReport): boolean {
  return ask.kind !== "review";
}

/** The agent is held up until a person acts, and there is a card that says so. */
export function awaitsPerson({ state, report, hidden }: StoredRequest): boolean {
  return !hidden && blocks(report) && (state.name === "open" || isWatched(state));
}

export function isReminderDue({ reminder }: StoredRequest): boolean {
  return typeof reminder === "number" && reminder <= Date.now();
}

/** The people who must still have the right to approve, for a decision to go out. */
export function approversOf({ prompters = [] }: StoredRequest, { by }: Decision): Actor[] {
  if (by.kind === "person") return [by];
  return by.kind === "auto" ? prompters : (by.savedBy ?? []);
}

/**
 * Only the relay remembers an answer, but for an agent's own grant of one path to its conversation.
 * Requests and decisions that 0.1.0 stored may hold other choices.
 */
export function mayBeChosen(meaning: Meaning, { action }: RequestContent): boolean {
  if (meaning === "allow_longer") return ["read", "write", "file"].includes(action);
  return meaning !== "allow_lasting";
}

export function offeredChoices(ask: RequestContent): Choice[] {
  return ask.choices.filter(({ meaning }) => mayBeChosen(meaning, ask));
}

/** False for a review without choices, which is only there to be read. */
export function needsAnswer({ ask }: RequestReport): boolean {
  return ask.kind !== "review" || ask.choices.length > 0;
}

export function decisionOf(state: RequestState): Decision | undefined {
  return "decision" in state ? state.decision : undefined;
}

/** The decision that has left the relay. Only its own result can then say what happened. */
export function sentDecision(state: RequestState): Decision | undefined {
  const out = state.name === "decided" ? state.delivery !== "held" : state.name === "unconfirmed";
  return out ? decisionOf(state) : undefined;
}

/** The text that names a request in lists and in the audit. */
export function subjectOf({ kind, subject, questions, changes }: RequestContent): string {
  if (kind === "review") return `Review ${changes?.files.map(({ path }) => path).join(", ")}`;
  return questions?.[0]?.text ?? subject;
}

function isWatched(state: RequestState): boolean {
  return state.name === "unconfirmed" && state.watching;
}
