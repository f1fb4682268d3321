// A value that only spaces part from its name, as in `.netrc`, `redis.conf` or a program's
// arguments. Prose and declarations read the same way, so the place and the value must both fit.
import { lineBefore, matchesOf, openQuote, readAt, type Secret, type Span } from "../secret.ts";
import { isPathOrHost, isPlaceholder, isScrambled, looksSecret } from "../shapes.ts";
import { isAbout, kindOfName, type NameKind } from "./names.ts";

/** A router's settings put a digit, for the kind of hash, before the value. */
const NAME =
  /(?<![\w./$-])[+-]?(?<name>(?=[\w.-]{0,99}?(?:pass|pw|psk|token|secret|key|auth))[a-z_][\w.-]{2,99})[ \t]{1,60}(?:\d (?=\S{6}))?(?=\S)/gi;
const WORD = /\S{1,1024}/y;
const QUOTED = /(?:"(?:[^"\\\r\n]|\\.){1,1024}"|'[^'\r\n]{1,1024}')(?=[;,.)]?(?:[\s"']|$))/y;
/** Indentation, a line's number, a diff's prefix or a comment's mark. */
const LINE_START = /^[\s\d:#+-]*$/;
const LINE_END = /[ \t]{0,40}(?:[\r\n]|$)|[ \t]{1,40}#/y;
/** A login's name or a setter comes just before, so whatever follows is the value. */
const INTRODUCED =
  /\b(?:machine \S+|(?:machine \S+|default)\s+(?:login|user) \S+|^\s*(?:login|user|username) \S+|config(?:ure)? set(?: -[\w=-]+)*)\s+$/i;
/** What follows says where a command acts: the file to search, or the resource to delete. */
const NAMES_TARGET = /\b(?:[ef]?grep|rg|ag|ack|(?:kubectl|oc)(?: \S+){0,4} [a-z]+)(?: -\S+)* $/;
/** These take lists of branches, containers and packages, and one may be called `password`. */
const TAKES_NAMES = /(?:^|[;&|(] ?)(?:git|docker|podman|npm|pnpm|yarn|pip3?) [^;&|]*$/;
/** These are also verbs, programs and everyday nouns. */
const EVERYDAY_NAME = /^(?:pass|passwd|secrets?|tokens?|passwords)$/i;

/** What a sentence or a declaration puts after such a name. */
const PROSE = new RegExp(
  `^(?:[a-z]{2,}(?:ed|ing|ion|ment|ance|ence|ity|ly|able|less)|(?:${`a an the and or not is are was has
    in on of to for as at by if it via with from here again too only yes no off ok
    reset change check hash login auth prompt input form page rule strength manager store storage
    support setup update entry match mismatch recovery failure wrong invalid incorrect empty unset set
    sent found unknown optional hidden weak strong value
    string str text byte bool boolean int any varchar char blob bytea uuid binary sufficient requisite include substack`
    .split(/\s+/)
    .join("|")})(?:e?s)?)$`,
  "i",
);
/** An operator, a parameter, an option, a type, a call, a version or an algorithm's name. */
const CODE =
  /^(?:[^a-z\d]+|\([a-z]+\d?|--?[a-z][\w-]*(?:=.*)?|[*&]?(?:\[\d*\])+[*\w.]+|[*&][A-Za-z][\w.]*|[a-z]\w*(?:\.[A-Za-z_]\w*)+|[A-Za-z_.]+[(<[][\w.,"']*[)>\]]*|(?:u?int|float|base|sha|md|utf|argon|pbkdf|aes|oauth|v)-?[\d.]+[a-z]{0,2})$/i;
/** Part of a Markdown link. */
const LINK = /\]\((?:https?:\/\/|\.{0,2}\/[a-z]{3}|#[a-z-]+\))/;
/** Long, with capitals that no word has. */
const MIXED_CASE = /^(?=.{12})(?=.*[a-z]).+[A-Z]/;

/** `stated` is where only a value can stand, `line` a line of two words, and `within` any other. */
type Place = "stated" | "line" | "within";

/** Up to the next space, or the end of the string that holds the name. */
function valueAt(text: string, from: number, open: string | undefined): Span & { after: number } {
  const quoted = text[from] === open ? undefined : readAt(QUOTED, text, from);
  const word = readAt(WORD, text, from) ?? "";
  if (quoted && quoted.length >= word.replace(/[;,.)]$/, "").length - Number(open !== undefined)) {
    const after = from + Math.max(quoted.length, word.length);
    return { start: from + 1, end: from + quoted.length - 1, after };
  }
  const cut = open === undefined ? -1 : word.search(new RegExp(String.raw`\\?${open}|\\n`));
  const end = from + (cut === -1 ? word.length : cut);
  return { start: from, end, after: end };
}

/** Scrambled, and no long type or member such as `VARCHAR(255)`, which only seems so. */
function isGenerated(value: string, core: string): boolean {
  const isCode = CODE.test(core) && /^\W{0,2}(?:[a-z]{5}|[A-Z]{5})|^\D*[a-z]{5}\D*$/.test(core);
  return value.length >= 12 && isScrambled(value) && !isCode;
}

/** In the middle of a line, a sentence is likelier than a setting. */
function isSecretWithinLine(value: string, core: string, kind: NameKind): boolean {
  // A sentence's last word, a possessive and an aside have symbols too.
  const isWord = /^[^a-z\d]{0,3}[a-z]+(?:['’/_-][a-z]+)*[^a-z\d]*$/i.test(value);
  if (/^\d{6,}$/.test(core)) return kind === "password";
  return (kind === "password" && MIXED_CASE.test(core)) || (!isWord && looksSecret(value));
}

function isSecret(value: string, name: string, kind: NameKind, place: Place): boolean {
  if (isPlaceholder(value) || value.startsWith(" ") || LINK.test(value)) return false;
  const core = value.replace(/^[(`"'*]{1,3}(?=[a-z]+\W*$)|[.,:;!?)\]}`"'*]{1,4}$/gi, "");
  if (/^\$\{[a-z][\w.]+\([\w.]*\)\}/.test(value)) return false;
  // On its own line, a password may have a dot or a slash.
  const isSetting = place === "line" && kind === "password" && !EVERYDAY_NAME.test(name);
  if (isSetting && /^\w+(?:[./]\w+)+$/.test(value)) return !/^[a-z]+\.[A-Z][A-Za-z]+$/.test(value);
  if (
    isPathOrHost(isScrambled(value) || MIXED_CASE.test(value) ? value : core) &&
    place !== "stated"
  )
    return false;
  if (isGenerated(value, core)) return kind !== "maybe" || place !== "within";
  if (kind === "maybe" || /^pass$/i.test(name)) return false;
  if (place === "stated") return !/^(?:is|was|and|or|--?[a-z-]+)$/.test(core);
  if (CODE.test(core) && (core.length < 16 || !looksSecret(core))) return false;
  const telling = kind !== "likely" && !EVERYDAY_NAME.test(name);
  if (place === "within") return telling && isSecretWithinLine(value, core, kind);
  if (PROSE.test(core) || isAbout(core)) return false;
  if (looksSecret(value) && name !== "passwd") return true;
  // A heading starts with a capital, and so does a field of a Go struct.
  return telling && !/^[A-Z]/.test(name) && !value.endsWith(":");
}

/** Like `reset-password v2-hotfix`, and unlike a variable in capitals or a generated key. */
function mayBothBeNames(name: string, value: string): boolean {
  const isKey = MIXED_CASE.test(value) && isScrambled(value) && !value.includes("/");
  return /[a-z\d][_.-]|[a-z][A-Z]/.test(name) && /[a-z]/.test(name) && !isKey;
}

export function* findSpacedValues(text: string): Generator<Secret> {
  for (const { 0: lead, index, groups } of matchesOf(text, NAME)) {
    const name = groups?.["name"] ?? "";
    // In a variable or a setting, a token is no lexer's.
    const kind = name.endsWith(".") ? undefined : kindOfName(name, /_|^[A-Z]+$/.test(name));
    if (!kind) continue;
    const before = lineBefore(text, index);
    if (NAMES_TARGET.test(before)) continue;
    const open = openQuote(before);
    const { start, end, after } = valueAt(text, index + lead.length, open);
    const fillsLine = LINE_START.test(before) && readAt(LINE_END, text, after) !== undefined;
    const place = INTRODUCED.test(before) ? "stated" : fillsLine ? "line" : "within";
    if (place === "within" && open === undefined && TAKES_NAMES.test(before)) continue;
    const value = text.slice(start, end);
    const evidence = place === "within" && mayBothBeNames(name, value) ? "operand" : "label";
    if (value !== "" && isSecret(value, name, kind, place)) yield { start, end, evidence };
  }
}
