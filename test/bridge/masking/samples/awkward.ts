const BEGIN = ["-----BEGIN", "PRIVATE KEY-----"].join(" ");

/** Pieces which, repeated, would make a careless pattern read the text again and again. */
export const AWKWARD: Record<string, string> = {
  "one long word": "a",
  "blank lines": "\n",
  backslashes: "\\",
  "token prefixes": "-eyJ-sk-",
  "chained names": "token=",
  "secret assignments": "A_TOKEN=abcd1234 $A ",
  "open quotes": 'password="\\"',
  "URLs with no host": "://a:b",
  "programs with no flag": "curl mysql ",
  "key headers": `${BEGIN}\n`,
  "key lines": `+${"Ab3/xYz9".repeat(8)}\n`,
  "open heredocs": "<<A\n",
  "quoted passwords": "A_TOKEN='a;b#1Zq8' ",
  "names with lists": "a_token=a,",
  spaces: " ",
  "names with spaces": "password ",
  "names with open quotes": 'login a password "a',
  "queries with ampersands": "?password=a&b&",
  "dollar quotes": "A_TOKEN=$'a;b' ",
  "table rows": "| token | Zq81xk |\n",
  "table cells": "|token",
  "diffs of env files": "--- a/.env\n+++ b/.env\n@@ -1 +1 @@\n+A=b\n",
  "writes to env files": "echo 'A=b' >> .env\n",
  "one pipeline": "tee .env 'A=b' | ",
  "nested quotes": `ssh h "TOKEN='a;b1234'" `,
  "open substitutions": "$(${",
  brackets: `password: ${"[]".repeat(100)}#\n`,
};

/** Ends in a secret, so that a command is also read as a shell would. */
export function awkward(piece: string, size: number): string {
  return `${piece.repeat(Math.ceil(size / piece.length)).slice(0, size)}\nPASSWORD=abcd1234`;
}
