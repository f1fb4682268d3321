import { matchesOf, valueSpan, type Secret } from "../secret.ts";
import { isPlaceholder, isScrambled, looksSecret } from "../shapes.ts";

const URL_PASSWORD = /:\/\/[^\s:/?#\\"'`]*:(?<value>[^\s/?#\\"'`<>]+)@/dg;
/** People leave `#`, `?` and `/` unescaped in a password, although a URL's host ends at them. */
const LOOSE_URL_PASSWORD =
  /:\/\/(?<user>[^\s:/?#\\"'`[]{0,100}):(?<value>(?:(?!:\/\/)[^\s\\"'`]){1,100})@(?=[\w[$])/dg;
const URL_TOKEN = /:\/\/(?<value>[a-f\d]{32,})(?::x-oauth-basic|:)?@/dg;

/** A program's earlier arguments. Bounded, so that a line of program names takes linear time. */
const ARGUMENTS = String.raw`\b(?:[^\n;|&]|\\\n){0,300}?\s`;
/** In quotes, which may have opened before a user's name, a value runs to the closing one. */
const VALUE = String.raw`(?:\$(?='))?["']??(?<value>(?<='(?:[\w.@-]{0,100}:)?)[^\s']{1,256}(?=')|(?<="(?:[\w.@-]{0,100}:)?)[^\s"]{1,256}(?=")|[^\s"'\`;|&<>()\\]+)`;

/** Headers, SQL and programs' own flags, which hold a credential although no name says so. */
const PATTERNS = [
  /\bauthorization\\?["']?\]?[ \t]{0,4}[:=,][ \t]{0,4}\\?["'`]?(?:bearer|basic|token|bot|apikey) {1,4}(?<value>[\w.~+/=${}-]{4,})/dgi,
  /\bauthorization\\?["']?: {0,4}\\?["']?(?=[\w.+/-]{0,40}\d)(?<value>[\w.~+/=-]{20,})/dgi,
  /^[ \t<>+-]{0,40}authorization: bearer (?<value>[^\s"'`\\]{6,256})\r?$/dgim,
  /\bBearer (?=[\w.+/-]{0,40}\d)(?<value>[\w.~+/=-]{16,})/dg,
  /\blogin[ \t]+\S{1,100}\s{1,16}password[ \t]+(?<value>(?=\S{0,40}\d)[^\s"'`]+)/dg,
  /\bidentified by '(?<value>[^\s']+)'/dgi,
  /(?<=["'`= ]\w{1,60}:)(?<value>[^\s"'`]{1,100})@(?:tcp|unix)\(/dg,
  /(?:^[ \t+-]{0,40}|")(?:--)?requirepass(?: "?|", ?")(?<value>[^\s"]+)/dgm,
  /\b(?:with|login|encrypted|(?:role|user) \S{1,63}) password '(?<value>[^\s']+)'/dgi,
  /\becho (?:-n )?["']?(?<value>[^\s"'`;|&<>()\\]{8,200})["']? ?\| ?[\w ./@:-]{1,200}--(?:password-stdin|with-token)\b/dg,
  ...[
    String.raw`gh secret set${ARGUMENTS}(?:-b|--body)[ =]`,
    String.raw`sqlcmd${ARGUMENTS}-P `,
    String.raw`curl${ARGUMENTS}(?:-[a-zA-Z]{0,4}u ?|--(?:proxy-)?user[ =])(?:\$?["'])?[^\s:"']{0,100}:`,
    String.raw`(?:mysql|mysqldump|mysqladmin|mariadb)${ARGUMENTS}-p`,
    String.raw`(?:(?:docker|podman|az|registry) login|mongosh)${ARGUMENTS}-p `,
    String.raw`redis-cli${ARGUMENTS}-a `,
    String.raw`sshpass -p ?`,
    String.raw`ConvertTo-SecureString (?:-String )?(?!-)`,
    String.raw`pass(?:in|out|word)? pass:`,
  ].map((before) => new RegExp(String.raw`\b${before}${VALUE}`, "dg")),
];

const ONLY_A_NAME = /^(?:password|token|header|PASS|[A-Z_]+_(?:TOKEN|KEY))$/i;

/** Tells `app:p#ss@db` from a port with a path or a query, as in `localhost:3000/@vite/client`. */
function isLoosePassword(user: string, value: string): boolean {
  const [before = ""] = value.split(/[/?#<>]/, 1);
  if (before === value) return false;
  const mayBePort = /^(?:\d{2,5}||\$\{?\w+\}?|port)$/i.test(before);
  if (mayBePort && /\.|^localhost$|^\$/.test(user)) return false;
  if (!mayBePort && !value.includes("/")) return true;
  if (/^(?:\d*#|\?)[^/]+$/.test(value) || isScrambled(value)) return true;
  return mayBePort ? /[!$*^~]/.test(value) : looksSecret(value) || /[A-Z]{2}/.test(value);
}

/** Every place for a credential, whatever it holds. */
export function* credentialCandidates(text: string): Generator<Secret> {
  for (const url of [URL_PASSWORD, URL_TOKEN]) {
    for (const match of matchesOf(text, url)) yield { ...valueSpan(match), evidence: "url" };
  }
  for (const match of matchesOf(text, LOOSE_URL_PASSWORD)) {
    const { user = "", value = "" } = match.groups ?? {};
    if (isLoosePassword(user, value)) yield { ...valueSpan(match), evidence: "url" };
  }
  for (const pattern of PATTERNS) {
    for (const match of matchesOf(text, pattern)) yield { ...valueSpan(match), evidence: "label" };
  }
}

export function* findCredentials(text: string): Generator<Secret> {
  for (const candidate of credentialCandidates(text)) {
    const value = text.slice(candidate.start, candidate.end);
    if (!isPlaceholder(value) && !ONLY_A_NAME.test(value)) yield candidate;
  }
}
