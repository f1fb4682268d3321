// A password in a URL's query that nobody escaped. A server would end it at its first `&` or `#`,
// but what follows is still the password.
import { lineBefore, matchesOf, openQuote, readAt, type Secret } from "../secret.ts";
import { isPlaceholder, isScrambled } from "../shapes.ts";
import { kindOfName, type NameKind } from "./names.ts";

const PARAMETER = /(?<=\?|[^\s&]&|&amp;)(?<name>[\w.-]{3,60})=/g;
const WORD = /\S{1,256}/y;
const NEXT = /&(?:amp;)?(?<name>[\w$.-]{1,60})(?:\[[\w[\]]{0,60}\])?=(?=(?<value>[^&#]*))/g;
const WORDS = /^[_$]?(?:[A-Z]?[a-z]+(?:[A-Z][a-z]+|[_.-][A-Za-z]+)*\d?|[A-Z]+(?:_[A-Z]+)*)$/;
/** What a value in a URL holds, also in a template, and the punctuation that may follow it. */
const USUAL_VALUE = /^(?:[\w.%+~,:/@-]|\$?\{[\w.()]+\}|\$(?=[A-Za-z_]))*[)\]>"'`;]*$/;
const ESCAPED = /^(?:[\w.+~-]|%[\dA-F]{2})*$/i;
const CLOSERS: Record<string, string> = { "(": ")", "<": ">" };

/** The rest of the URL, without the quote or bracket that closes it. */
function restAt(text: string, from: number, before: string): string {
  // A badge is a link within a link.
  const word = (readAt(WORD, text, from) ?? "").replace(/(?<=\))\]\(https?:.*/, "");
  const quote = openQuote(before);
  const bracket = CLOSERS[/([(<])https?:[^\s()<>]*$/.exec(before)?.[1] ?? ""];
  const cut = quote ? word.indexOf(quote) : bracket ? word.lastIndexOf(bracket) : -1;
  return cut === -1 ? word : word.slice(0, cut).replace(/\\$/, "");
}

/** Among a password's symbols, `&x=` comes by chance. So it takes two signs of a real parameter. */
function isParameter(name: string, value: string, password: string): boolean {
  if (!WORDS.test(name)) return false;
  const isWord = /^id$|[a-z]{3}|^ID$|[A-Z]{4}/.test(name) && /[aeiou]|^ssl|^[a-z]+_/i.test(name);
  const isWhole = password.length >= 6 && ESCAPED.test(password);
  const signs = [isWord, isWord && name.length > 5, USUAL_VALUE.test(value), isWhole];
  return signs.filter(Boolean).length >= 2;
}

function valueIn(rest: string, kind: NameKind): string {
  for (const { index, groups } of rest.matchAll(NEXT)) {
    const { name = "", value = "" } = groups ?? {};
    const password = rest.slice(0, index);
    if (kind !== "password" || isParameter(name, value, password)) return password;
  }
  return rest;
}

/** A variable or a field stands where the value would, whatever follows it. */
function isTemplate(value: string): boolean {
  const [first = ""] = value.split("&", 1);
  if (isPlaceholder(value) || /^(?:\{[\w.-]{3,}\}|<[\w.-]{3,}>|\[[\w.-]{3,}\])$/.test(first))
    return true;
  return /^\W{1,2}\w{2}/.test(first) && isPlaceholder(first) && !isScrambled(value);
}

export function* findQueryValues(text: string): Generator<Secret> {
  let readTo = 0;
  for (const { 0: lead, index, groups } of matchesOf(text, PARAMETER)) {
    const kind = index < readTo ? undefined : kindOfName(groups?.["name"] ?? "", true);
    if (kind !== "password" && kind !== "secret") continue;
    const start = index + lead.length;
    const value = valueIn(restAt(text, start, lineBefore(text, index)), kind);
    readTo = start + value.length;
    // A token is found by its name alone, and a word after it is a switch, as in `&pretty`.
    const isToken = kind === "secret" && /^[^&]+(?:&[a-z_]+)*$/.test(value);
    if (ESCAPED.test(value) || isToken || value.length < 4 || isTemplate(value)) continue;
    yield { start, end: readTo, evidence: "label" };
  }
}
