import type { CommandResult } from "../../../../protocol/conversation.ts";
import type { Prepared } from "../../adapter.ts";

export const OPEN_CONVERSATION = "antigravity.openConversation";
export const NO_CONVERSATION = "Antigravity no longer has this conversation.";

export function declined(detail: string, skipped?: CommandResult["skipped"]): Prepared {
  return { kind: "declined", result: { result: "failed", detail, skipped } };
}
