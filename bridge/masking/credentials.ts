import { matchesOf, valueSpan, type Secret } from "./secret.ts";
import { isPlaceholder } from "./shapes.ts";

const URL_PASSWORD = /:\/\/[^\s:/?#\\"'`]*:(?<value>[^\s/?#\\"'`<>]+)@/dg;
const URL_TOKEN = /:\/\/(?<value>[a-f\d]{32,})(?::x-oauth-basic|:)?@/dg;

/** Bounded, so that a line of nothing but program names is still read in linear time. */
const ARGUMENTS = String.raw`\b(?:[^\n;|&]|\\\n){0,300}?\s`;
const VALUE = String.raw`["']?(?<value>[^\s"'\`;|&<>()\\]+)`;
const NAME = String.raw`[\w-]{0,40}(?:password|secret|token|(?:api|secret|access)[_-]?key)`;
/** Without a digit, it is more likely a label or a default. */
const PAIRED = String.raw`(?=[\w!@#%^&+=/-]{0,40}\d)(?<value>[\w!@#%^&+=/-]{8,})(?![\w.])`;

/** Places that hold a credential although no name says so. */
const SLOTS = [
  /\bauthorization\\?["']?\]?[ \t]{0,4}[:=,][ \t]{0,4}\\?["'`]?(?:bearer|basic|token|bot|apikey) {1,4}(?<value>[\w.~+/=${}-]{4,})/dgi,
  /\bauthorization\\?["']?: {0,4}\\?["']?(?=[\w.+/-]{0,40}\d)(?<value>[\w.~+/=-]{20,})/dgi,
  /\bBearer (?=[\w.+/-]{0,40}\d)(?<value>[\w.~+/=-]{16,})/dg,
  /<(?:password|passphrase|secret|token|apiKey)>(?<value>[^\s<>]+)<\//dgi,
  /\blogin[ \t]+\S{1,100}\s{1,16}password[ \t]+(?<value>(?=\S{0,40}\d)[^\s"'`]+)/dg,
  // A reply's Markdown: a label in bold, or a value as code.
  /(?:password|passphrase|secret|token|api[ _]?key)`?(?:(?:\*\*:|:\*\*) `?|(?::| is) `)(?=[\w!@#%^&+=-]{0,40}\d)(?<value>[\w!@#%^&+=-]{8,})(?=[\s`]|$)/dgi,
  /\bidentified by '(?<value>[^\s']+)'/dgi,
  /\b(?:with|login|encrypted) password '(?<value>[^\s']+)'/dgi,
  /\becho (?:-n )?["']?(?<value>[^\s"'`;|&<>()\\]{8,200})["']? ?\| ?[\w ./@:-]{1,200}--(?:password-stdin|with-token)\b/dg,
  // A name and its value as two arguments, attributes or lines.
  ...[
    String.raw`\(["']${NAME}["'], ?["']`,
    String.raw`\b(?:key|name)="${NAME}" value="`,
    String.raw`\bname: ${NAME}\r?\n[ \t+-]{1,40}value: ["']?`,
  ].map((before) => new RegExp(before + PAIRED, "dgi")),
  ...[
    String.raw`gh secret set${ARGUMENTS}(?:-b|--body)[ =]`,
    String.raw`sqlcmd${ARGUMENTS}-P `,
    String.raw`curl${ARGUMENTS}(?:-[a-zA-Z]{0,4}u ?|--(?:proxy-)?user[ =])["']?[^\s:"']{0,100}:`,
    String.raw`(?:mysql|mysqldump|mysqladmin|mariadb)${ARGUMENTS}-p`,
    String.raw`(?:(?:docker|podman|az|registry) login|mongosh)${ARGUMENTS}-p `,
    String.raw`redis-cli${ARGUMENTS}-a `,
    String.raw`sshpass -p ?`,
    String.raw`ConvertTo-SecureString (?:-String )?(?!-)`,
    String.raw`pass(?:in|out|word)? pass:`,
  ].map((before) => new RegExp(String.raw`\b${before}${VALUE}`, "dg")),
];

/** Every slot, whatever it holds. */
export function* credentialSlots(text: string): Generator<Secret> {
  for (const url of [URL_PASSWORD, URL_TOKEN]) {
    for (const match of matchesOf(text, url)) yield { ...valueSpan(match), sign: "url" };
  }
  for (const slot of SLOTS) {
    for (const match of matchesOf(text, slot)) yield { ...valueSpan(match), sign: "label" };
  }
}

export function* findCredentials(text: string): Generator<Secret> {
  for (const slot of credentialSlots(text)) {
    const value = text.slice(slot.start, slot.end);
    if (
      !isPlaceholder(value) &&
      !/^(?:password|token|header|PASS|[A-Z_]+_(?:TOKEN|KEY))$/i.test(value)
    ) {
      yield slot;
    }
  }
}
