// Masks secrets before text leaves the machine, in two steps:
// 1. `findSecrets` finds them: by the file that they are in, by a value that this machine is known
//    to hold, or by their shape or name (`finders/`).
// 2. In text that is only read, all that was found is masked. In a command, a mask could hide
//    `;reboot` from the person who approves it, so `command/` first narrows each secret to the
//    parts that are no shell syntax and name no program, file or host.
import { CommandLiterals } from "./command/literals.ts";
import { safeToMask } from "./command/narrow.ts";
import type { Dialect } from "./command/pipelines.ts";
import {
  assignedValues,
  isCredentialFile,
  namesCredentialFile,
  valuesIn,
} from "./credential-files.ts";
import { findAssignments } from "./finders/assignments.ts";
import { findCredentials } from "./finders/credentials.ts";
import { findInExcerpts } from "./finders/file-excerpts.ts";
import { findFormats } from "./finders/formats.ts";
import { findPrivateKeys } from "./finders/private-keys.ts";
import { findQueryValues } from "./finders/query-values.ts";
import { findSpacedValues } from "./finders/spaced-values.ts";
import { findInTables } from "./finders/tables.ts";
import { isInnerLine, knownSecrets } from "./known-secrets.ts";
import { applyMasks, linesOf, spansOf, type Secret, type Span } from "./secret.ts";
import { isKeyMaterial, looksLikePath, isPathOrHost } from "./shapes.ts";

export { MASK } from "../../protocol/text.ts";
export { maskSecretsOf, secretFilesOf } from "./known-secrets.ts";

const PLAIN_WORD = /^(?:[A-Za-z][a-z]{0,14}|\d{1,6})[.,:!?]{0,3}$/;
/** Appended to an unfinished word, to learn whether that word could be the start of a secret. */
const RANDOM_TAIL = "7Qx2Lm9Zk4Vb8Nc3Rt5W";

/** An agent on Windows may use any of three shells. */
const LOCAL_SHELL: Dialect = process.platform === "win32" ? "windows" : "posix";
const JSON_STRING = /"((?:[^"\\\n]|\\.)*)"?/g;
/** The finders to which the start and end of a line matter. */
const LINE_FINDERS = [findCredentials, findAssignments, findSpacedValues];

/** For a command or a URL that a person approves. It never hides what runs, or where. */
export function maskCommand(text: string, dialect: Dialect = LOCAL_SHELL): string {
  const literals = new CommandLiterals(text, dialect);
  return applyMasks(text, [
    ...safeToMask(text, [...findSecrets(text), ...literals.written], literals),
  ]);
}

/** For paths, notes and tool arguments. Like `maskCommand`, but a token or key is always masked. */
export function maskDetail(text: string): string {
  const literals = new CommandLiterals(text, LOCAL_SHELL);
  const secrets = [...findSecrets(text), ...literals.written];
  const certain = secrets.flatMap((secret) => certainParts(text, secret));
  return applyMasks(text, [
    ...safeToMask(text, secrets, literals),
    ...certain,
    ...writtenByTool(text),
  ]);
}

/**
 * For what a command printed. One that names a credential file may print its values in any shape,
 * so then only the names at the start of lines are left.
 */
export function maskOutput(output: string, command: string): string {
  // First, because it brings what is known of the files up to date.
  const secrets = findSecrets(output);
  const values = namesCredentialFile(command) ? valuesIn(output, 0, isInnerLine) : [];
  return applyMasks(output, [...secrets, ...values]);
}

/** For a line that says what a tool is doing, and may quote a command or a part of one. */
export function maskActivity(text: string): string {
  if (!namesCredentialFile(text)) return maskText(text);
  const assigned = [...linesOf(text)].flatMap((line) => [...assignedValues(line)]);
  const { written } = new CommandLiterals(text, LOCAL_SHELL);
  return applyMasks(text, [...findSecrets(text), ...written, ...assigned]);
}

/** For text that is only read: output, replies, titles and diffs. Line breaks are kept. */
export function maskText(text: string): string {
  return applyMasks(text, findSecrets(text));
}

/** For a growing reply. Half a secret matches no rule, so the last word may be held back. */
export function maskUnfinished(text: string): string {
  let start = text.length;
  while (/[!-~]/.test(text[start - 1] ?? "")) start -= 1;
  const known = knownSecrets().unfinishedAt(text);
  const continued = text.slice(-500) + RANDOM_TAIL;
  const plain = PLAIN_WORD.test(text.slice(start)) && maskText(continued).endsWith(RANDOM_TAIL);
  if (plain && known === text.length) return maskText(text);
  start = Math.min(start, known);
  const earlier = findSecrets(text).filter((secret) => secret.start < start);
  return applyMasks(text.slice(0, start), earlier);
}

function findSecrets(text: string): Secret[] {
  const finders = [findFormats, findPrivateKeys, findInTables, findQueryValues, ...LINE_FINDERS];
  const found = [
    ...finders.flatMap((find) => [...find(text)]),
    ...knownSecrets().find(text),
    ...findInExcerpts(text),
  ];
  // In JSON, an escaped `\n` starts a line. Two line feeds in its place keep every offset.
  const lines = text.replaceAll("\\n", "\n\n");
  return lines === text ? found : [...found, ...LINE_FINDERS.flatMap((find) => [...find(lines)])];
}

/** The parts of a secret that can be nothing else, and so are masked even inside a path. */
function certainParts(text: string, { start, end, evidence }: Secret): Span[] {
  const value = text.slice(start, end);
  if (evidence === "key")
    return isKeyMaterial(value) && !looksLikePath(value) ? [{ start, end }] : [];
  // A value that fills a JSON string is an argument, so masking it hides no command.
  const isJsonValue =
    /[^\\]": ?"$/.test(text.slice(Math.max(0, start - 5), start)) && text[end] === '"';
  if (isJsonValue && !isPathOrHost(value)) return [{ start, end }];
  if (evidence !== "format") return [];
  // The slashes stay, so that a path keeps its depth.
  return spansOf(value, /[^/]+/g, start);
}

/** If a tool's JSON names a credential file, the values in its other strings are file content. */
function writtenByTool(text: string): Span[] {
  const strings = Array.from(text.matchAll(JSON_STRING), ({ 1: value = "", index }) => ({
    value,
    start: index + 1,
  }));
  const isPath = (value: string): boolean => !/[=;|&>]| -/.test(value) && isCredentialFile(value);
  if (!strings.some(({ value }) => isPath(value))) return [];
  return strings
    .filter(({ value }) => /\\n|^\w+ ?=/.test(value) && !isPath(value))
    .flatMap(({ value, start }) => {
      const lines = value.replace(/\\./g, (escape) => (/[nr]/.test(escape) ? "\n\n" : escape));
      return valuesIn(lines, start);
    });
}
