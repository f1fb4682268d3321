import { assignmentCandidates } from "../finders/assignments.ts";
import { credentialCandidates } from "../finders/credentials.ts";
import type { Secret, Span } from "../secret.ts";
import { isKeyMaterial, isScrambled, looksLikePath, isPathOrHost, looksRandom } from "../shapes.ts";
import { writtenPartsOf, withoutSymbols, type CommandLiterals } from "./literals.ts";
import { FIXED, FREE, findWordRoles, type WordRoles } from "./word-roles.ts";

/** `$x`, `${x}`, `$env:x`, `%x%` and `!x!`. */
const REFERENCE = /\$\{?[!#]?(?:env:)?([a-z_]\w*)|%([a-z_]\w*)%|!([a-z_]\w*)!/gi;
/** A run of characters that are no syntax in bash, PowerShell or cmd, or a reference to skip. */
const RUN = new RegExp(
  String.raw`${REFERENCE.source}|(?<run>[\w.+/\u00c0-\u02af\u0370-\u052f-]+)`,
  "gi",
);
const VALUE_END = /[\s"'`;|&<>(){}\\\u2018-\u201e]|$/;
const VARIABLE = /(?<!\w)([a-z_]\w*)=["']?[\w.+/-]+/gi;
const NUMERIC_HOST = /^(?:\d{8,10}|0x[a-f\d]{1,8})$/i;

/** A variable that is not just passed on as a secret is an argument, or names a program or file. */
type VariableUse = "argument" | "naming";

function variableUses(text: string, { roles }: WordRoles): Map<string, VariableUse> {
  const references = Array.from(text.matchAll(REFERENCE), (match) => ({
    name: (match[1] ?? match[2] ?? match[3] ?? "").toLowerCase(),
    at: match.index,
  }));
  const uses = new Map<string, VariableUse>();
  if (references.length === 0) return uses;

  const referenced = new Set(references.map(({ name }) => name));
  const passedAsSecret = new Uint8Array(text.length);
  const candidates = [...credentialCandidates(text), ...assignmentCandidates(text)];
  for (const { start, end, variable } of candidates) {
    if (!referenced.has(variable?.toLowerCase() ?? "") || text[start - 1] === " ") {
      const length = text.slice(start, end).search(/[\s;|&(`]|$/);
      passedAsSecret.fill(1, start, start + length);
    }
  }
  for (const { name, at } of references) {
    // PowerShell assigns with `$x = …`.
    const assigned = /^\$(?:env:)?\w+ ?=/i.test(text.slice(at, at + 120));
    if (assigned || (passedAsSecret[at] && roles[at] !== FIXED)) continue;
    if (uses.get(name) !== "naming") uses.set(name, roles[at] === FREE ? "argument" : "naming");
  }
  return uses;
}

/** A token that is part of a path or a host's name, as in `./x`, `x/run` or `x.example.com`. */
function isInPathOrHost(text: string, { start, end }: Span, slashed: Uint8Array): boolean {
  if (slashed[start]) return false;
  const [before, after] = [text[start - 1] ?? "", text.slice(end, end + 2)];
  return /[\\/]/.test(before) || /^(?:\/|\.\w|\\[^nr"'\s])/.test(after);
}

/** Where slashes do not make a file's path: a URL, and sed's `s/old/new/`. */
function slashedText(text: string): Uint8Array {
  const slashed = new Uint8Array(text.length);
  for (const { 0: found, index } of text.matchAll(/(?<!file):\/\/[^\s;|"'`]*|["']s\/[^\n"']*/g)) {
    slashed.fill(1, index, index + found.length);
  }
  return slashed;
}

/** Whether the secret stands where a program, a file or a host is named. */
function namesProgramOrPath(text: string, secret: Secret, shell: WordRoles): boolean {
  const { start, end, evidence } = secret;
  const { roles, wordStarts, quoted, hasShell } = shell;
  const value = text.slice(start, end);
  if (evidence === "key") return !isKeyMaterial(value) || (roles[start] !== FREE && !quoted[start]);
  if (wordStarts[start] && NUMERIC_HOST.test(value) && !quoted[start]) return true;
  if (roles[start] === FREE) return false;
  if (!hasShell && isQuotedValue(text, secret, shell)) return false;
  if (wordStarts[start]) return !(evidence === "label" && followsOwnFlag(text, secret, shell));
  return evidence === "format" && !/[=:]["']?$/.test(text.slice(start - 2, start));
}

/** In a heredoc or a string: a token that starts one of its lines, or what an XML tag holds. */
function isQuotedValue(text: string, { start, evidence }: Secret, { quoted }: WordRoles): boolean {
  const lead = evidence === "format" ? /\n[ \t"'[-]*$|<\w+>$/ : /<\w+>$/;
  const found = lead.exec(text.slice(Math.max(0, start - 80), start))?.[0];
  return found !== undefined && quoted[start - found.length + 1] === 1;
}

/** In `--token x`, `x` is the flag's value, unless `--token` is itself the value of an option. */
function followsOwnFlag(text: string, { start }: Span, { wordStarts, quoted }: WordRoles): boolean {
  const from = Math.max(0, start - 200);
  const lead = text.slice(from, start).replace(/["']$/, "");
  const [earlier = "", label = ""] = lead.trimEnd().split(/\s+/).slice(-2);
  if (!earlier.startsWith("-") && label.startsWith("-")) return true;
  const inString = quoted[start] === 1 && quoted[start - 2] === 1;
  return inString && wordStarts[start] === 1 && /^(?:bearer|basic)$/i.test(label);
}

/** The runs of token characters in a secret, up to where the shell would end its word. */
function* runsOf(text: string, secret: Secret, shell: WordRoles): Generator<Span> {
  const { start, end, evidence } = secret;
  const { roles, quoted, hasShell } = shell;
  const whole = text.slice(start, end);
  const phrase = !hasShell && !quoted[start - 1] && quoted[start] && /^\w[\w ]*$/.test(whole);
  const value = phrase ? whole : whole.slice(0, whole.search(VALUE_END));
  for (const { groups, index } of value.matchAll(RUN)) {
    const run = groups?.["run"];
    if (run === undefined) continue;
    const span = { start: start + index, end: start + index + run.length };
    if (roles.subarray(span.start, span.end).includes(FIXED)) continue;
    const named = evidence === "label" || evidence === "operand";
    if (named ? isPathOrHost(run) : evidence === "key" && looksLikePath(run)) continue;
    yield span;
  }
}

/** Narrows secrets to what can be masked without hiding what a command runs or where it goes. */
export function* safeToMask(
  command: string,
  secrets: Secret[],
  literals: CommandLiterals,
): Generator<Span> {
  if (secrets.length === 0) return;
  const text = withoutSymbols(command, secrets, literals);
  const shell = findWordRoles(text);
  const uses = variableUses(text, shell);
  const slashed = slashedText(text);

  // A value that the command goes on to use must show, as in `TOKEN=rm; $TOKEN`. Marking it `FIXED`
  // also stops the finders that know the same value by its format.
  for (const { start, end, variable } of uses.size > 0 ? assignmentCandidates(text) : []) {
    const use = uses.get(variable?.toLowerCase() ?? "");
    const value = command.slice(start, end);
    if (use === "naming" || (use && !looksRandom(value) && !isScrambled(value))) {
      shell.roles.fill(FIXED, start, end);
    }
  }
  for (const { 0: assignment, 1: name = "", index } of text.matchAll(VARIABLE)) {
    if (uses.get(name.toLowerCase()) !== "naming") continue;
    shell.roles.fill(FIXED, index, index + assignment.length);
  }
  for (const secret of secrets) {
    yield* writtenPartsOf(secret, literals);
    // To a shell, the quotes are syntax.
    if (secret.evidence === "wrapping") continue;
    // Outside quotes, or where a shell may read them, a diff's lines are commands like any other.
    if (secret.evidence === "excerpt" && (shell.hasShell || !shell.quoted[secret.start])) continue;
    // The character two back is outside any quotes that only the value has.
    if (secret.evidence === "operand" && (shell.hasShell || !shell.quoted[secret.start - 2]))
      continue;
    if (namesProgramOrPath(text, secret, shell)) continue;
    if (secret.evidence === "format" && isInPathOrHost(text, secret, slashed)) continue;
    yield* runsOf(text, secret, shell);
  }
}
