// What agents and people write, as prose.
import type { StoredRequest } from "../../core/requests/state.ts";
import { code, CONTENT_CHARS, lines } from "./markdown.ts";
import { quiet, type Message } from "../api/message.ts";
import { renderProse } from "./prose/index.ts";
import { BODY_CHARS, maskedLine, type CardBody } from "./body.ts";

const MAX_PARTS = 6;
const MORE = "-# ✂️ The rest is in the attached file.";
const ONE_MESSAGE = CONTENT_CHARS - 250;

/** As much as fits in `room`. If that is not all, the whole comes as a file. */
export function excerpt(
  markdown: string,
  room: number,
  name: string,
): Pick<Message, "text" | "file"> {
  const { parts, whole } = renderProse(markdown, { room });
  const text = parts[0] ?? "";
  return whole ? { text } : { text: lines(text, MORE), file: { name, text: markdown } };
}

export function renderReply(markdown: string): Message[] {
  const room = CONTENT_CHARS - MORE.length - 1;
  const { parts, whole } = renderProse(markdown, { room, maxParts: MAX_PARTS });
  if (whole) return parts.map((part) => quiet(part));
  return [quiet(lines(parts[0], MORE), { file: { name: "reply.md", text: markdown } })];
}

export function renderDeskPrompt(prompt: string): Message {
  const { text, file } = excerpt(prompt, ONE_MESSAGE, "prompt.md");
  return quiet(lines("🖥️ **Typed at the desk**", text), { file });
}

export function renderArtifact(name: string, markdown: string): Message {
  const { text, file } = excerpt(markdown, ONE_MESSAGE, name.replace(/[^\w.-]/g, "_").slice(-80));
  return quiet(lines(`📄 ${code(name)}`, text), { file });
}

export function planBody({ report }: StoredRequest): CardBody {
  const { ask } = report;
  const note = lines(ask.note && `ℹ️ ${code(ask.note, 160)}`, maskedLine(report));
  const { text, file } = excerpt(ask.subject, BODY_CHARS - note.length, "plan.md");
  const plan = text || "*The plan's text is unavailable.*";
  return { headline: "Go ahead with this plan?", text: lines(plan, note), file };
}
