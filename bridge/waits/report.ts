import { createHmac } from "node:crypto";
import { LIMITS } from "../../protocol/limits.ts";
import { Ask, type Report, type WaitRef } from "../../protocol/request.ts";
import { clip } from "../../protocol/text.ts";
import type { Wait } from "../agents/adapter.ts";

/** A decision carries the digest back, which ties it to the content that its card showed. */
export function reportOf(
  ref: WaitRef,
  wait: Wait,
  digestKey: string,
  place: Pick<Report, "agentName" | "branch">,
): Report {
  const content = JSON.stringify([ref.workspace, ref.agent, ref.conversation, ref.wait, wait.ask]);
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
  if (Ask.safeParse(ask).success) return ask;
  return {
    kind: "desk",
    action: ask.action,
    subject: clip(ask.subject, 500),
    note: `Too long to relay whole (${ask.subject.length} characters). Only its start is shown.`,
    folder: clip(ask.folder, LIMITS.fieldChars),
    choices: [],
  };
}
