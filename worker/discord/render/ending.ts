// The one message that ends a turn: its ping, its last reply, what it changed and what it used.
import type { TurnEnd, TurnFailure } from "../../../protocol/conversation.ts";
import { clip } from "../../../protocol/text.ts";
import type { ViewOf } from "../../core/views.ts";
import { button, contentOf, STYLE, type Message } from "../api/message.ts";
import { encodeControl } from "./custom-id.ts";
import { code, CONTENT_CHARS, lines, mention } from "./markdown.ts";
import { renderProse } from "./prose/index.ts";
import { changeButtons, changeLines, ENDED } from "./turn.ts";
import { usageFooter } from "./usage.ts";

const CAUSE: Record<TurnFailure["cause"], string> = {
  quota: "The model's quota is used up. `/usage` shows when it resets, and `/model` picks another.",
  context: "The conversation is too long for the model. `/new` starts a fresh one.",
  model: "The model failed. Reply to try again.",
  other: "",
};

/** A failure or a stop explains a missing reply by itself. */
const OWES_REPLY: TurnEnd[] = ["done", "background"];
const NO_REPLY = "⚠️ The agent gave no reply.";
const REPLY_REFUSED = "⚠️ Discord refused to show the reply.";
const TITLE_CHARS = 40;
const QUOTE_CHARS = 160;

export interface RenderedEnding {
  message: Message;
  /** False if the view's reply did not fit, and must be posted before this. */
  holdsReply: boolean;
}

export function renderEnding(
  { conversation: { id, title }, ending, turn: { reply } }: ViewOf<"turn_end">,
  project: string,
  ping: string[],
): RenderedEnding {
  const { end, failure, replyStart } = ending;
  const state = ENDED[end].replace(" ", " **").concat("**");
  const mentions = ping.map((owner) => ` ${mention(owner)}`).join("");
  const cause = CAUSE[failure?.cause ?? "other"];
  // The title is for the lock screen, which shows this message alone.
  const named = title === "" || ping.length === 0 ? "" : `: ${code(clip(title, TITLE_CHARS))}`;
  const customId = encodeControl({ verb: "reply", project, target: id });
  const saying = (said: string, ifRefused?: string): Message => ({
    text: lines(
      state + named + mentions,
      cause,
      failure?.detail && code(failure.detail, 400),
      said,
      changeLines(ending),
    ),
    fallback: lines(state + mentions, cause, ifRefused),
    footer: usageFooter(ending.usage),
    ping,
    buttons: [button("Reply", customId, STYLE.primary), ...changeButtons(ending, project, id)],
  });

  const room = CONTENT_CHARS - contentOf(saying("")).length - 1;
  if (reply && room >= QUOTE_CHARS) {
    const { parts, whole } = renderProse(reply.text, { room });
    if (whole) return { message: saying(parts[0] ?? "", REPLY_REFUSED), holdsReply: true };
  }
  if (!reply && replyStart === "" && OWES_REPLY.includes(end))
    return { message: saying(NO_REPLY, NO_REPLY), holdsReply: false };
  // The reply stands just above, so only a lock screen needs its start again.
  const start = (reply?.text ?? replyStart ?? "").slice(0, 2 * QUOTE_CHARS);
  const quoted = ping.length > 0 && start !== "" && room > QUOTE_CHARS + 10;
  const quote = `> ${code(clip(start.replace(/\s+/g, " ").trim(), QUOTE_CHARS - 10), QUOTE_CHARS)}`;
  return { message: saying(quoted ? quote : ""), holdsReply: false };
}
