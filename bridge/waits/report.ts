import { createHmac } from "node:crypto";
import { LIMITS } from "../../protocol/limits.ts";
import { Ask, type Report, type WaitRef } from "../../protocol/request.ts";
import { clip } from "../../protocol/text.ts";
import type { Wait } from "../agents/adapter.ts";
import { jsonBytes, outgoingChanges } from "../conversations/outgoing.ts";

/** A decision carries the digest back, which ties it to the content that its card showed. */
export function reportOf(
  ref: WaitRef,
  wait: Wait,
  digestKey: string,
  place: Pick<Report, "agentName" | "branch">,
): Report {
  // A window with an editor offers more choices than one without, for the same content.
  const { choices: _choices, ...asked } = wait.ask;
  const content = JSON.stringify([ref.workspace, ref.agent, ref.conversation, ref.wait, asked]);
  return {
    ref,
    ask: withinLimits(wait.ask),
    digest: createHmac("sha256", digestKey).update(content).digest("base64url"),
    title: clip(wait.title, LIMITS.titleChars),
    agentName: place.agentName,
    branch: place.branch && clip(place.branch, LIMITS.fieldChars),
  };
}

/** What cannot be shown whole cannot be allowed from afar, but the owner still hears of it. */
function withinLimits(ask: Ask): Ask {
  const changes = ask.changes && outgoingChanges(ask.changes);
  if (changes?.whole === false) {
    const note = "Too large to relay whole, so review it at the desk.";
    return { ...ask, changes: changes.changes, note, choices: [] };
  }
  if (Ask.safeParse(ask).success && jsonBytes(ask) <= LIMITS.textBytes) return ask;
  const subject = ask.questions?.map(({ text }) => text).join("\n") ?? ask.subject;
  return {
    kind: "desk",
    action: ask.action,
    subject: clip(subject, 500),
    note: ask.questions
      ? "Too many questions or options to relay whole."
      : `Too long to relay whole (${subject.length} characters). Only its start is shown.`,
    folder: clip(ask.folder, LIMITS.fieldChars),
    choices: [],
  };
}
