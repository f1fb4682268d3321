/**
 * How much a name says about its value. A `password` or a `secret` can be any word, and only a
 * password can be a short number. A `likely` value must look secret, and a `maybe` generated.
 */
export type NameKind = "password" | "secret" | "likely" | "maybe";

/** Every name in `KINDS` has one of these, so most words are dismissed with one test. */
const STEM = /pass|pw|psk|token|secret|key|auth|pat|sig|cred|cookie|session|sid|salt/i;

const KINDS: [NameKind, string][] = [
  [
    "password",
    "passwords?|passwd|passphrase|_pwd?|(?:^|_)psk|neo4_?j_auth|masterauth|(?:root|bind)pw|(?:^|_|store|key|ssh|db|require)pass",
  ],
  ["secret", "secret|secret_key_base|key_data"],
  ["secret", "(?:access|auth|api|bot|refresh|bearer|session|private|admin)_?token"],
  [
    "secret",
    "(?:api|secret|access|private|signing|encryption|master|license|account|digest|auth|app)_?keys?",
  ],
  ["likely", "tokens?|secrets"],
  [
    "maybe",
    "_keys?|(?:^|_)(?:auth|pat|sig|signature|credentials?|cookie|session|sid|salt)|sessionid",
  ],
];
const ENDINGS = KINDS.map(([kind, words]) => ({ kind, ending: new RegExp(`(?:${words})$`) }));
const STRONG_WORDS = KINDS.flatMap(([kind, words]) => (kind === "maybe" ? [] : [words]));
/** The words that follow the last strong one, such as `_openweather` in `api_key_openweather`. */
const SUFFIX = new RegExp(`^.*(?:${STRONG_WORDS.join("|")})(_.+)$`);

/** An ending that only tells several secrets apart, as in `API_KEY_PROD`. */
const QUALIFIER = /_?\d{1,2}$|_(?:prod|production|staging|dev|test|live|local|old|new|ro|rw|v\d)$/;

/** Suffixes that name something about the secret, as in `TOKEN_URL`. */
const ABOUT = new RegExp(
  `_(?:${`url uri endpoint host address file filename path dir command cmd helper hook provider backend source policy program script stdin fd
    name id arn ref version type kind format encoding algorithm alg method mode header field param
    prefix suffix pattern regex re label length size count limit ttl expiry expires expiration
    lifetime timeout age rounds env var error`
    .split(/\s+/)
    .join("|")})s?(?:_|$)`,
);

export function isAbout(word: string): boolean {
  return /^[a-z]+$/.test(word) && ABOUT.test(`_${word}`);
}

/** Switches such as `--no-password`, and things that are meant to be seen. */
const SWITCH = /^_*(?:no(?!_reply)|ask|with|use|show|has|is|skip)_/;
const PUBLIC = /(?:^|_)(?:public|publishable|cache|idempotency)_key$|^(?:next_)?page_token$/;

/** The name in small letters, with `_` between its words. */
export function wordsOf(name: string): string {
  return name
    .replace(/([a-z\d])([A-Z])/g, "$1_$2")
    .replace(/[. -]/g, "_")
    .toLowerCase();
}

/** `setting` is for a variable or a flag. In source code, `token` is as often a lexer's. */
export function kindOfName(name: string, setting = !/[a-z]/.test(name)): NameKind | undefined {
  if (name.length > 120 || !STEM.test(name)) return undefined;
  // `Pwd` is a connection string's password, while `PWD` is the shell's folder.
  if (name === "Pwd") return "password";
  const words = wordsOf(name).replace(QUALIFIER, "");
  if (PUBLIC.test(words)) return undefined;
  const kind = ENDINGS.find(({ ending }) => ending.test(words))?.kind;
  if (kind === undefined || kind === "maybe") {
    const after = SUFFIX.exec(words)?.[1];
    return after === undefined || ABOUT.test(after) ? kind : "likely";
  }
  if (SWITCH.test(words) && /[a-z]/.test(name)) return "maybe";
  return setting && words.endsWith("token") ? "secret" : kind;
}
