// Finds each name that suggests a secret, and how far its value reaches.
import { lineBefore, openQuote, readAt, type Secret } from "../secret.ts";
import { isScrambled } from "../shapes.ts";
import { holdsSecret, type Assignment } from "./assigned-secret.ts";
import { kindOfName } from "./names.ts";
import { separatorAt, type Separator } from "./separators.ts";

type Value = Pick<Assignment, "start" | "end" | "quoted" | "alone" | "wrapping">;

const NAME =
  /(?<![\w.-])(?:(?:API|[Aa]pi|[Ss]ecret|[Aa]ccess) (?=[Kk]ey))?[\w.-]{3,100}(?![\w.-])/g;
const OPENING = /(?:[bru@]?["']|\$'|\\"|`)/y;
const INSIDE: Record<string, RegExp> = {
  '"': /(?:[^"\\\r\n]|\\.){0,4096}/y,
  "'": /[^'\r\n]{0,4096}/y,
  "$'": /(?:[^'\\\r\n]|\\.){0,4096}/y,
  '\\"': /[^"\\\r\n]{0,4096}/y,
  "`": /[^`\r\n]{0,4096}/y,
};
const BARE = /(?:[^\s"'`;|&<>(),\\]|,(?!\w{3,40}[=:]|\s)){0,4096}/y;
const REST_OF_LINE = /.{0,256}/y;
const WORD = /\S{0,256}/y;
/** Indentation, a line's number, a diff's prefix, a list's dash, a comment's mark or `export`. */
const LINE_START = /^[\s\d:#*+-]*(?:export |ENV |value: )?$/;
const LINE_END = /[ \t]{0,40}(?:[\r\n]|$)|[ \t]{1,40}#/y;
/** An unquoted YAML passphrase. Small words such as "the" and "of" mark a description instead. */
const PHRASE =
  /(?!.{0,80}\b(?:a|an|the|of|to|for|is|if|in|or|and|as|not|be|await|new)\b)[a-z\d]{1,20}(?: [a-z\d]{1,20}){1,7}(?=\r?\n|$)/y;
const AFTER_STRING = /^\\?["'`][)\]}]{0,3}[,;]?$/;
const SHELL_SYNTAX = /\$\([a-z]{2}|&&[a-z]{2}|;[a-z]{2,}$|^`[a-z]{2}/;

function quotedAt(text: string, from: number, { style }: Separator): Value | undefined {
  const opening = readAt(OPENING, text, from);
  // In a setting, a backtick starts a command and a letter is part of the value.
  if (!opening || (style === "setting" && /^[`\w@]/.test(opening))) return undefined;
  const inside = INSIDE[opening.replace(/^[bru@]/, "")];
  const start = from + opening.length;
  const end = start + (inside ? (readAt(inside, text, start) ?? "").length : 0);
  return { start, end, quoted: true, alone: false };
}

/**
 * The value that starts at `from`. A password with symbols runs on to the next space, past where a
 * shell or a compiler would stop.
 */
function valueAt(
  text: string,
  from: number,
  separator: Separator,
  before: string,
  name: string,
): Value {
  const quoted =
    separator.closer === "<" || separator.closer === '"'
      ? undefined
      : quotedAt(text, from, separator);
  const bare = readAt(BARE, text, from) ?? "";
  const usual = quoted ?? { start: from, end: from + bare.length, quoted: false, alone: false };

  const listed = separator.text === "=" && /[;&?]$/.test(before);
  const delimiter = before.endsWith(";") ? ";" : "&";
  const closer =
    separator.closer ?? (listed ? delimiter : openQuote(before + name + separator.text));
  const spaced = readAt(separator.closer ? REST_OF_LINE : WORD, text, from) ?? "";
  const cut = closer === undefined ? -1 : spaced.indexOf(closer);
  const word = cut === -1 ? spaced : spaced.slice(0, cut);
  const end = from + word.length;

  const fillsLine =
    (LINE_START.test(before) ||
      separator.text.includes("\n") ||
      name + separator.text === "Password: ") &&
    readAt(LINE_END, text, end) !== undefined;
  const enclosed = cut !== -1 && (separator.closer !== undefined || before.endsWith(closer ?? ""));
  const alone = fillsLine || enclosed;
  const whole = { start: from, end, quoted: false, alone };
  if (quoted) {
    // `'it''s'`, or a password that merely starts with a quote.
    const closed = /["'`\\]/.test(text.charAt(quoted.end));
    const tidy = closed && (quoted.end >= end || AFTER_STRING.test(text.slice(quoted.end, end)));
    if (alone && !tidy && (isScrambled(word) || quoted.end === end)) return whole;
    // `u'x'` is a string in Python, and in YAML a password of four characters.
    const prefixed = alone && /^[bru@$]/.test(word);
    return prefixed ? { ...quoted, wrapping: { start: from, end } } : quoted;
  }
  const phrase = separator.text === ": " && LINE_START.test(before) && readAt(PHRASE, text, from);
  if (phrase) return { ...whole, end: from + phrase.length, alone: true };
  if (word.length <= bare.length) return cut === -1 ? { ...usual, alone } : whole;
  if (alone) return isScrambled(word) || !SHELL_SYNTAX.test(word) ? whole : usual;
  const literal = separator.style !== "code" && !listed;
  const punctuation = !/\w/.test(word.slice(bare.length)) && (cut !== -1 || /[([{]/.test(before));
  return literal && !punctuation && isScrambled(word) ? whole : usual;
}

function assignmentAt(text: string, word: string, at: number): Assignment | undefined {
  const name = word.replace(/^-+/, "");
  if (name !== "key" && !kindOfName(name)) return undefined;
  const before = lineBefore(text, at);
  // A single dash is a flag's only after a space, since a diff's removed line starts with one too.
  const flag = word.startsWith("--") || (word.startsWith("-") && text[at - 1] === " ");
  const found = separatorAt(text, at + word.length, before, flag);
  if (!found) return undefined;

  const query = found.text === "=" && /[?&;]$/.test(before);
  const named = flag || query || /--[\w-]+=$/.test(before) || !/[a-z]/.test(name);
  const kind = name === "key" ? (flag || query) && "maybe" : kindOfName(name, named);
  if (!kind) return undefined;
  const separator: Separator = found.text === "=" && named ? { ...found, style: "setting" } : found;
  const value = valueAt(text, at + word.length + separator.text.length, separator, before, word);
  return { name, kind, style: separator.style, separator: separator.text, ...value };
}

/** Where a value has its own line, a diff shows the name once. This finds the new value. */
function replacementOf(text: string, old: Assignment): Assignment | undefined {
  const lead = /\n-(.*)$/.exec(old.separator)?.[1];
  if (lead === undefined) return undefined;
  const from = old.end + (readAt(REST_OF_LINE, text, old.end) ?? "").length;
  const separator = ["\n", "\r\n"]
    .map((end) => `${end}+${lead}`)
    .find((it) => text.startsWith(it, from));
  if (separator === undefined) return undefined;
  const next = { text: separator, style: old.style };
  return {
    ...old,
    wrapping: undefined,
    ...valueAt(text, from + separator.length, next, "", old.name),
  };
}

/** Every value with a secret's name, whatever it holds. */
function* assignments(text: string): Generator<Assignment> {
  let readTo = 0;
  for (const { 0: word, index } of text.matchAll(NAME)) {
    const found = index < readTo ? undefined : assignmentAt(text, word, index);
    if (!found) continue;
    // Skip the value, or `token=token=…` would take quadratic time. `${…}` may hold a default.
    const bare = found.quoted ? "" : (readAt(BARE, text, found.start) ?? "");
    readTo = bare.startsWith("${") ? 0 : Math.min(found.end, found.start + bare.length);
    yield found;
    const replacement = replacementOf(text, found);
    if (replacement) yield replacement;
  }
}

function secretOf({ start, end, name, style }: Assignment): Secret {
  const variable = style === "argument" ? name : name.split(".").at(-1);
  return { start, end, evidence: "label", variable };
}

export function assignmentCandidates(text: string): Secret[] {
  return Array.from(assignments(text), secretOf);
}

export function* findAssignments(text: string): Generator<Secret> {
  for (const found of assignments(text)) {
    if (!holdsSecret(text, found)) continue;
    yield secretOf(found);
    if (found.wrapping) yield { ...secretOf(found), ...found.wrapping, evidence: "wrapping" };
  }
}
