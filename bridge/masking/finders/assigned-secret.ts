// Decides whether the value under a name such as `password` is a secret, or only an expression, a
// type or a message.
import type { Span } from "../secret.ts";
import { isPlaceholder, isScrambled, isPathOrHost, looksRandom, looksSecret } from "../shapes.ts";
import { kindOfName, wordsOf, type NameKind } from "./names.ts";
import type { AssignmentStyle } from "./separators.ts";

export interface Assignment extends Span {
  name: string;
  kind: NameKind;
  style: AssignmentStyle;
  separator: string;
  quoted: boolean;
  /** The name and the value fill their line, or the quotes around both. */
  alone: boolean;
  /** The value with its prefix and quotes, where those could belong to a password. */
  wrapping?: Span;
}

const ORDINARY_WORD =
  /^(?:str|string|text|bytes|number|bool|boolean|object|any|unknown|secretstr|secretstring|required|optional|hidden|flag|option|argument|from|when|with|will|instead|await|read|write|inherit)[?!]?$/i;
const SMALL_WORD =
  /^(?:an?|the|and|or|but|so|not|is|are|was|has|can|may|to|of|in|for|as|at|by|if|it|via|arg)\W?$/i;
/** A member, a call, an index, or a name with the punctuation that follows it in a list. */
const EXPRESSION =
  /^[!@*&$([]*[a-z_][\w$]*(?:(?:[?!]?\.|::|->)[#a-z_$][\w$]*)+[?!]?$|^[!@*&]?[\w$.,:?!<>[\]"'(){}/+-]*[,;(){}[\]>]$/i;
/** A long word before a dot or a bracket, or no capital at all. */
const STARTS_AS_CODE = /^(?:[A-Z]?[a-z]{4,}\w*(?:\.[a-z_]{2}|[(<[][\w"'])|[^A-Z]*$)/;

/** A line of code closes its quotes and brackets, but for those that it opens or closes at its end. */
function isWellNested(value: string): boolean {
  const ending = /[()[\]{},;]*$/.exec(value)?.[0].length ?? 0;
  let rest = value.replace(/"[^"]*"|'[^']*'|[-=]>|[^()[\]<>{}"']/g, "");
  for (let before = ""; rest !== before;) {
    before = rest;
    rest = rest.replace(/\(\)|\[\]|<>|\{\}/g, "");
  }
  return rest.length <= ending;
}

/** Whether the value is only another name, as in `apiKey: OPENAI_API_KEY`. */
function isAnotherName(value: string, name: string): boolean {
  if (/^[A-Z][A-Z\d]*(?:_[A-Z\d]+)+$/.test(value) && !isScrambled(value)) return true;
  if (/\d/.test(value) || !kindOfName(value)) return false;
  const [own = "", other = ""] = [name, value].map((it) => wordsOf(it).replace(/[^a-z]/g, ""));
  return own.includes(other) || other === `x${own}`;
}

/** Tells a passphrase from a sentence about one, as in a file of translations. */
function isPassphrase(value: string, { name, kind, style }: Assignment): boolean {
  if (kind !== "password" && kind !== "secret") return false;
  if (style === "argument" || /phrase/i.test(name)) return true;
  return /^[a-z\d][^]*[^.:\s]$/.test(value) && !/password|secret|token|key|\$\{/i.test(value);
}

/** Generated text of any alphabet, and not a name such as `ClientHttp2Session`. */
function isGenerated(value: string): boolean {
  return looksRandom(value) && /\d|[A-Z]{3}/.test(value) && isScrambled(value);
}

/** Whether the value is a variable, a file's path or a placeholder, in place of the secret. */
function isReference(value: string, { kind, name }: Assignment, singleQuoted: boolean): boolean {
  // Single quotes keep a dollar sign as it is, so `'$uperSecret'` is a password.
  const literal = singleQuoted && /^\$[a-z]\w+$/.test(value) && !isAnotherName(value, name);
  if (isPlaceholder(value) && !literal) return true;
  // In `${DB_PASSWORD:-x}`, the default is found under the variable's own name.
  if (kindOfName(/^\$\{(\w+)(?::?[-=]|:[a-z])/i.exec(value)?.[1] ?? "")) return true;
  const isPath = /[\\/]/.test(value) && isPathOrHost(value);
  return isPath && (kind !== "password" || /^[~./]|^\w+:/.test(value));
}

/** Under a vague name such as `session` or `STRIPE_KEY`, the value itself must look secret. */
function isSecretUnderVagueName(value: string, { name, style, quoted }: Assignment): boolean {
  const isKeySetting = style === "setting" && /^[A-Z_]+_KEY$/.test(name);
  if (isKeySetting && value.length >= 10 && looksSecret(value) && /[!#$%&*@^]/.test(value))
    return true;
  if (isKeySetting && value.length >= 16 && isScrambled(value)) return true;
  if (isGenerated(value)) return quoted || /^[\w+/=.%-]+$/.test(value);
  // WordPress's keys and salts have spaces in them.
  if (quoted && value.length >= 20)
    return isGenerated(value.replaceAll(" ", "")) && /[!-&]/.test(value);
  return isKeySetting && /^(?=.*\d)[a-z\d]{10,}$/i.test(value);
}

/** For an unquoted value in source code. `next` is the character after the value. */
function isSecretInCode(value: string, found: Assignment, next: string): boolean {
  const { name, kind, separator, alone } = found;
  const scrambled = value.length >= 12 && isScrambled(value);
  if (next === "(" || (!alone && /\w\[/.test(value))) return false;
  const readsAsCode = (): boolean => STARTS_AS_CODE.test(value) && (!alone || isWellNested(value));
  if (EXPRESSION.test(value) && (!scrambled || readsAsCode())) return false;
  if (scrambled && (alone || isGenerated(value))) return true;
  if (isAnotherName(value, name) || ORDINARY_WORD.test(value)) return false;
  if (/\s/.test(value)) return kind === "password" && isPassphrase(value, found);
  // A connection string, or a label in a sentence. Code would have a comma or a bracket next.
  if (!alone) {
    return (
      kind !== "likely" && /^=|: $/.test(separator) && /^[ "']?$/.test(next) && looksSecret(value)
    );
  }
  if (looksSecret(value)) return true;
  // `user.password = new_password` is code, and `password = letmein` a setting.
  const namesOne = name.includes(".") || value.includes("_") || kindOfName(value) !== undefined;
  if (kind === "likely" || (separator.includes(" =") && namesOne && !/^[A-Z][a-z]/.test(value)))
    return false;
  return kind === "password" || /[a-z]/i.test(value);
}

/** For a value that cannot be an expression: in quotes, after a flag, or in a setting. */
function isSecretLiteral(value: string, found: Assignment): boolean {
  const { name, kind, style, quoted, alone } = found;
  const capitals = !/[a-z]/.test(name);
  const certain = kind !== "likely" && style !== "prose" && (style !== "pair" || capitals);
  if (style === "setting" && certain) return kind === "password" || !/^\d{1,9}$/.test(value);
  if (value.length >= 12 && isScrambled(value)) return true;
  if (isAnotherName(value, name) || ORDINARY_WORD.test(value)) return false;
  if (/\s/.test(value)) return isPassphrase(value, found);
  if ((style === "argument" && !quoted && value.startsWith("-")) || /\$\{[\w.]+[}(]/.test(value))
    return false;
  // Prose, as in "set accessToken entity".
  if (style === "argument" && /[a-z][A-Z]/.test(name) && /^[a-z]{1,11}$/.test(value)) return false;
  if (certain || looksSecret(value)) return true;
  if (style === "prose") return kind !== "likely" && (quoted || alone);
  // `PASSWORD_ADMIN=letmein` on a line of its own, or a long word anywhere.
  return style === "setting" && capitals && /[a-z]/.test(value) && value.length >= (alone ? 7 : 12);
}

/** A few characters are more often a switch, a count or a variable, so little but a setting counts. */
function isShortPassword(value: string, found: Assignment): boolean {
  const { name, kind, style, separator, quoted, alone } = found;
  if (kind !== "password" || /^pass$|^m(?:in|ax)/i.test(name) || !/^[a-z\d]/i.test(value))
    return false;
  if (/^(?:[01yn]|yes|no|on|off|any|str|int|n\/a)$/i.test(value)) return false;
  if (style === "code") return quoted || (alone && separator === ": " && /^\w+$/.test(value));
  return style === "setting" || (style === "argument" && (quoted || !SMALL_WORD.test(value)));
}

export function holdsSecret(text: string, found: Assignment): boolean {
  const { kind, style, separator, quoted, start, end } = found;
  const value = text.slice(start, end);
  if (/^\s/.test(value) || (value.length < 4 && !isShortPassword(value, found))) return false;
  // Docker's `--secret id=npm,src=.npmrc`.
  if (found.name === "secret" && value.startsWith("id=")) return false;
  if (isReference(value, found, quoted && text[start - 1] === "'")) return false;
  if (kind === "maybe") return isSecretUnderVagueName(value, found);
  // With no space after the colon, it is as likely minified code, or a key such as `token:42`.
  if (separator === ":" && !quoted && style !== "setting") {
    if (!/^[\w+/=%-]+$/.test(value)) return false;
    return isGenerated(value) || (kind === "password" && looksSecret(value));
  }
  if (style === "code" && !quoted) return isSecretInCode(value, found, text.charAt(end));
  return isSecretLiteral(value, found);
}
