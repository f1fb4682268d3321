import { findAssignments } from "./assignments.ts";
import { maskable } from "./command.ts";
import { findCredentials } from "./credentials.ts";
import { findFormats } from "./formats.ts";
import { findPrivateKeys } from "./private-keys.ts";
import { cover, type Secret, type Span } from "./secret.ts";
import { isKeyMaterial, looksLikePath } from "./shapes.ts";

export { MASK } from "../../protocol/text.ts";

const PLAIN_WORD = /^(?:[A-Za-z][a-z]{0,14}|\d{1,6})[.,:!?]{0,3}$/;
/** Shows whether a word would be a secret if it went on like one. */
const SEQUEL = "7Qx2Lm9Zk4Vb8Nc3Rt5W";

/** For a command or a URL that a person approves. It never hides what runs, or where. */
export function maskCommand(text: string): string {
  return cover(text, [...maskable(text, findSecrets(text))]);
}

/** For paths, notes and tool arguments: as a command, but a token or a key goes wherever it stands. */
export function maskDetail(text: string): string {
  const secrets = findSecrets(text);
  const certain = secrets.flatMap((secret) => certainParts(text, secret));
  return cover(text, [...maskable(text, secrets), ...certain]);
}

/** For what a person only reads: output, replies, titles, Markdown and diffs. Lines stay lines. */
export function maskText(text: string): string {
  return cover(text, findSecrets(text));
}

/** For text that is still being written. Half a secret matches no rule, so a last word may wait. */
export function maskUnfinished(text: string): string {
  let start = text.length;
  while (/[!-~]/.test(text[start - 1] ?? "")) start -= 1;
  const continued = text.slice(-500) + SEQUEL;
  const plain = PLAIN_WORD.test(text.slice(start)) && maskText(continued).endsWith(SEQUEL);
  if (plain) return maskText(text);
  const earlier = findSecrets(text).filter((secret) => secret.start < start);
  return cover(text.slice(0, start), earlier);
}

function findSecrets(text: string): Secret[] {
  const finders = [findFormats, findPrivateKeys, findCredentials, findAssignments];
  const found = finders.flatMap((find) => [...find(text)]);
  // In a tool's JSON, a name can start a line after `\n`. Two characters for two keep each offset.
  const lines = text.replaceAll("\\n", "\n\n");
  return lines === text ? found : [...found, ...findCredentials(lines), ...findAssignments(lines)];
}

/** A token's slashes stay, so that a path keeps its depth. */
function certainParts(text: string, { start, end, sign }: Secret): Span[] {
  const value = text.slice(start, end);
  if (sign === "key") return isKeyMaterial(value) && !looksLikePath(value) ? [{ start, end }] : [];
  if (sign !== "format") return [];
  return Array.from(value.matchAll(/[^/]+/g), ({ 0: part, index }) => ({
    start: start + index,
    end: start + index + part.length,
  }));
}
