import { kindOfName, type NameKind } from "./names.ts";
import type { Secret, Span } from "./secret.ts";
import { isPlaceholder, looksLikePath, looksRandom } from "./shapes.ts";

/**
 * How a name meets its value. In a `setting` (`NAME=x`, `--name=x`, `?name=x`) the value is literal.
 * An `argument` (`--name x`) may be prose about the flag, and `code` may be an expression.
 */
type Style = "setting" | "argument" | "code";

interface Assignment extends Span {
  name: string;
  kind: NameKind;
  style: Style;
  joint: string;
  quoted: boolean;
}

const NAME = /(?<![\w.-])[\w.-]{3,100}(?![\w.-])/g;
const JOINT =
  /(?:\\?["']\]?)?(?:(?:: ?(?:str|string|String))?[ \t]{1,40}(?::?=|=>|\?=)[ \t]{1,4}|=(?![=>])|:(?![:=/])[ \t]{0,40})/y;
const SPACE = / {1,4}(?:\\\r?\n[ \t]{0,40})?/y;
const SETTER = /(?:\bset|\bsetx|\bsetenv|\bENV|\bgit config(?: --\w+)?) (?:[\w./]{1,100}:|\/\/)?$/;
const QUOTED = /"(?:[^"\\\r\n]|\\.){0,4096}|'[^'\r\n]{0,4096}|\\"[^"\\\r\n]{0,4096}/y;
const BARE = /[^\s"'`;|&<>(),\\]*/y;
/** In an env file nothing but the line's end ends a value. */
const REST_OF_LINE = /[^\s"'`;|<>\\]{1,256}(?=\r?\n|$)/y;

const ORDINARY_WORD =
  /^(?:str|string|text|bytes|number|boolean|any|unknown|required|optional|hidden|flag|option|argument|from|when|with|will|instead)$/i;
const IDENTIFIER = /^[!@*]?[a-z_][\w?!-]*(?:\.[a-z_][\w?!]*)*[.:\]}]*$/i;

function read(pattern: RegExp, text: string, at: number): string | undefined {
  pattern.lastIndex = at;
  return pattern.exec(text)?.[0];
}

function assignmentAt(text: string, word: string, at: number): Assignment | undefined {
  const after = at + word.length;
  const joined = read(JOINT, text, after);
  const joint = joined ?? read(SPACE, text, after);
  if (joint === undefined) return undefined;
  // One dash may also be a diff's.
  const flag = word.startsWith("--") || (word.startsWith("-") && text[at - 1] === " ");
  const name = word.replace(/^-+/, "");
  const query = joint === "=" && /[?&;]/.test(text[at - 1] ?? "");
  const kind = kindOfName(name) ?? ((query || flag) && name === "key" ? "maybe" : undefined);
  if (!kind) return undefined;
  if (!joined && !flag && !SETTER.test(text.slice(Math.max(0, at - 110), at))) return undefined;

  const capitals = !/[a-z]/.test(name);
  const literal = joint === "=" && (flag || query || capitals);
  const style = joined ? (literal ? "setting" : "code") : "argument";
  const from = after + joint.length;
  const quoted = read(QUOTED, text, from);
  const value = quoted ?? read(BARE, text, from) ?? "";
  const start = quoted ? from + (quoted.startsWith("\\") ? 2 : 1) : from;
  return {
    name,
    kind,
    style,
    joint,
    quoted: quoted !== undefined,
    start,
    end: from + value.length,
  };
}

/** Every value with a secret's name, whatever it holds. */
function* assignments(text: string): Generator<Assignment> {
  let readTo = 0;
  for (const { 0: word, index } of text.matchAll(NAME)) {
    const found = index < readTo ? undefined : assignmentAt(text, word, index);
    if (!found) continue;
    // Or `token=token=…` would be read again from each name.
    if (!found.quoted) readTo = found.end;
    yield found;
  }
}

function holdsSecret(text: string, found: Assignment): boolean {
  const { name, kind, style, joint, quoted, start, end } = found;
  const value = text.slice(start, end);
  if (value.length < 4 || isPlaceholder(value) || /^\s|^id=/.test(value)) return false;
  if (looksLikePath(value) && (kind !== "password" || /^[~./]|^\w+:/.test(value))) return false;
  const generated = looksRandom(value) && /\d|[A-Z]{3}/.test(value) && !/\s/.test(value);
  if (kind === "maybe" || (joint === ":" && !quoted)) return generated;
  if (style === "setting") return kind === "password" || !/^\d{1,9}$/.test(value);
  if (!quoted && (text[end] === "(" || /\w\[/.test(value))) return false;
  if (generated) return true;

  const namesOne = !/\d/.test(value) && kindOfName(value) !== undefined;
  if (namesOne || ORDINARY_WORD.test(value)) return false;
  if (/\s/.test(value))
    return kind === "password" && (style === "argument" || /phrase/i.test(name));
  if (style === "argument" && value.startsWith("-")) return false;
  const mixed = /\d/.test(value) && /[a-z]/i.test(value) && value.length >= 6;
  if (quoted || style === "argument") return kind === "password" || mixed || value.length >= 20;

  // A connection string, since code would have a comma or a bracket next.
  if (kind === "password" && joint === "=" && mixed && text[end] === " ") return true;
  const endsLine = /^[\r\n"']?$/.test(text[end] ?? "");
  if (!IDENTIFIER.test(value)) return kind === "password" || mixed;
  if (value.includes(".") || !endsLine) return false;
  return mixed || (kind === "password" && !joint.includes(" =") && /^[a-z-]+$/.test(value));
}

function secretOf({ start, end, name, style }: Assignment): Secret {
  return {
    start,
    end,
    sign: "label",
    variable: style === "argument" ? name : name.split(".").at(-1),
  };
}

export function assignmentSlots(text: string): Secret[] {
  return Array.from(assignments(text), secretOf);
}

export function* findAssignments(text: string): Generator<Secret> {
  for (const found of assignments(text)) {
    const envLine = found.style === "setting" && !found.quoted && !/[a-z]/.test(found.name);
    const rest = envLine ? read(REST_OF_LINE, text, found.start) : undefined;
    const whole =
      rest && !/\$\(|&&/.test(rest) ? { ...found, end: found.start + rest.length } : found;
    if (holdsSecret(text, whole)) yield secretOf(whole);
  }
}
