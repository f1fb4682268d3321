import type { Cause, Meaning } from "../../protocol/request.ts";
import type { Decision, Note, State } from "../project/state.ts";
import { code, mention, relativeTime } from "./markdown.ts";

export const LABEL: Record<Meaning, string> = {
  allow_once: "Allow once",
  allow_longer: "Allow this conversation",
  deny: "Deny",
  other: "Answer",
};

const APPLIED: Record<Meaning, string> = {
  allow_once: "✅ **Allowed once**",
  allow_longer: "✅ **Allowed for this conversation**",
  deny: "⛔ **Denied**",
  other: "✅ **Answered**",
};

const AT_DESK: Record<Meaning, string> = {
  allow_once: ": allowed",
  allow_longer: ": allowed",
  deny: ": denied",
  other: "",
};

const BECAUSE: Record<Cause, string> = {
  changed: "The request changed, so read it again.",
  lapsed: "The answer did not reach the machine within an hour, and has lapsed.",
  unreachable: "The agent could not be reached.",
  refused: "The agent refused the answer.",
  unattributed: "The agent holds this answer, though the desk may have given the same one first.",
  timed_out: "The agent's prompt timed out.",
  cancelled: "The step was cancelled.",
  disabled: "The folder was turned off on that machine.",
  revoked: "The machine was revoked.",
  other: "",
};

/** What is so, in one line. Cards and replies to late clicks share it, so they cannot disagree. */
export function stateLine(state: State): string {
  switch (state.name) {
    case "open":
      return reopened(state);
    case "decided":
      return onItsWay(state.decision, state.delivery);
    case "applied": {
      const { meaning, by, reason } = state.decision;
      const given = reason === undefined ? "" : ` Reason: ${code(reason, 120)}`;
      return `${APPLIED[meaning]} by ${mention(by)}.${because(state)}${given}`;
    }
    case "failed":
      return `❌ **Failed.** ${chosen(state.decision)} was not applied.${because(state)}`;
    case "unconfirmed":
      return `❓ **Not confirmed.** ${chosen(state.decision)} was sent, with no sign that the agent took it. Check at the desk.${because(state)}`;
    case "desk":
      return `🖥️ **Answered at the desk**${AT_DESK[state.answer ?? "other"]}.${unused(state.decision)}`;
    case "withdrawn":
      return `🚫 **Withdrawn.**${because(state) || " The agent is no longer waiting."}${unused(state.decision)}`;
    case "expired":
      return "⌛ **Expired** after 7 days. If the agent still waits, answer at the desk.";
  }
}

function reopened(state: Extract<State, { name: "open" }>): string {
  if (state.cancelledBy !== undefined) {
    return `🔁 **Open again.** ${mention(state.cancelledBy)} cancelled the answer before it was sent.`;
  }
  return state.cause === undefined ? "" : `🔁 **Open again.**${because(state)}`;
}

function onItsWay(decision: Decision, delivery: "held" | "sent" | "stalled"): string {
  const lapses = `It lapses ${relativeTime(decision.expiresAt)}.`;
  switch (delivery) {
    case "held":
      return `⏸️ **The machine or its agent is offline.** ${chosen(decision)} is kept for up to an hour, and sent when it is back. ${lapses}`;
    case "sent":
      return `📨 **Sent.** ${chosen(decision)} waits for the agent to confirm.`;
    case "stalled":
      return `📨 **Sent, but the machine or its agent went offline** before confirming. ${chosen(decision)} is settled when it is back. ${lapses}`;
  }
}

function chosen({ meaning, by }: Decision): string {
  return `“${LABEL[meaning]}” from ${mention(by)}`;
}

function unused(decision: Decision | undefined): string {
  return decision ? ` ${chosen(decision)} was not used.` : "";
}

function because({ cause, detail }: Note): string {
  const parts = [BECAUSE[cause ?? "other"], detail ? code(detail, 100) : ""];
  return parts.map((part) => part && ` ${part}`).join("");
}
