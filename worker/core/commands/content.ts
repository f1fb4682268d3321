import { MASK } from "../../../protocol/text.ts";
import type { Prompt } from "./store.ts";

/** What a prompt says, and the messages that say it. */
export type PromptContent = Pick<Prompt, "text" | "quoted" | "files" | "messages" | "sequel">;

/** How many messages may make one prompt. The next begins another. */
const MOST_MESSAGES = 20;
const NO_WORDS = "[The user added no words of their own to what follows.]";

/** What the agent is given. A quote never comes first, where an agent looks for its own commands. */
export function wholeText({ text, quoted }: PromptContent): string {
  return quoted === undefined ? text : `${text || NO_WORDS}\n\n${quoted}`;
}

export function isBlank(content: PromptContent): boolean {
  return wholeText(content) === "" && content.files.length === 0;
}

/** Whether `next`, typed at that time, is the rest of a split paste or the comment on a forward. */
export function continues(before: Prompt, next: Prompt, typedAt: number): boolean {
  const together = before.by === next.by && before.messages?.channel === next.messages?.channel;
  const hasRoom = (before.messages?.ids.length ?? 0) < MOST_MESSAGES;
  return together && hasRoom && typedAt <= (before.sequel?.until ?? 0);
}

export function joined<Content extends PromptContent>(
  before: Content,
  next: PromptContent,
): Content {
  const ids = [before, next].flatMap(({ messages }) => messages?.ids ?? []);
  return {
    ...before,
    text: [before.text, next.text].filter(Boolean).join(before.sequel?.glue ?? "\n"),
    quoted: [before.quoted, next.quoted].filter(Boolean).join("\n\n") || undefined,
    files: [...before.files, ...next.files],
    messages: next.messages && { ...next.messages, ids },
    sequel: next.sequel,
  };
}

/** Whether a turn's prompt is the text that we sent. The bridge masks its secrets on the way back. */
export function isEcho(shown: string, sent: string): boolean {
  const [first = "", ...rest] = shown.split(MASK);
  const last = rest.pop();
  if (last === undefined) return shown === sent;
  let at = first.length;
  for (const piece of rest) {
    const found = sent.indexOf(piece, at);
    if (found === -1) return false;
    at = found + piece.length;
  }
  return sent.startsWith(first) && sent.slice(at).endsWith(last);
}
