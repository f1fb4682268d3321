/** A password can be any word. A token is seldom one. A `maybe` counts only if it looks generated. */
export type NameKind = "password" | "token" | "maybe";

/** Only the last word counts: `TOKEN_URL`, `--password-command` and `GIT_ASKPASS` say what runs. */
const KINDS: [NameKind, RegExp][] = [
  ["password", /(?:password|passwd|passphrase|_pwd?|(?:_|store|ssh|db)pass|^pass)$/],
  ["token", /(?:token|secret|secret_key_base|key_data)$/],
  [
    "token",
    /(?:api|secret|access|private|signing|encryption|master|license|account|digest|auth|app)_?key$/,
  ],
  [
    "maybe",
    /(?:_key|(?:^|_)(?:auth|pat|sig|signature|credentials?|cookie|session|sid|salt)|sessionid)$/,
  ],
];

/** Says which of several it is, and not what: `API_KEY_PROD`. */
const QUALIFIER = /_(?:prod|production|staging|dev|test|live|local|old|new|ro|rw|v?\d{1,2})$/;

/** Switches, and things that are meant to be seen. */
const HARMLESS =
  /^_*(?:no|ask|with|use|show|has|is|skip)_|(?:^|_)(?:public|publishable|page|cache|idempotency)_/;

export function kindOfName(name: string): NameKind | undefined {
  // A connection string's, and not the shell's folder.
  if (name === "Pwd") return "password";
  const words = name
    .replace(/([a-z\d])([A-Z])/g, "$1_$2")
    .replace(/[.-]/g, "_")
    .toLowerCase()
    .replace(QUALIFIER, "");
  return HARMLESS.test(words) ? undefined : KINDS.find(([, ending]) => ending.test(words))?.[0];
}
