// Keys for an index of rules, so that a decision reads only the rules that could match its request.
// A rule has one key. A request has a few, made from its own words and paths alone.
import { LIMITS } from "../../../protocol/limits.ts";
import type { ShellCommand } from "../../../protocol/shell.ts";
import type { CommandPaths } from "./command-paths.ts";
import type { PathSpellings, Places } from "./places.ts";
import { readOutside, readsUnnamed } from "./reading.ts";
import type { Rule } from "./rule.ts";
import { programOf, textsOf } from "./shell/command-line.ts";
import type { Part } from "./shell/parts.ts";

/** What to read from the index. Evaluating those rules gives the same result as evaluating all. */
export interface RuleLookup {
  /** Every rule that has one of these keys. */
  keys: string[];
  /**
   * For each range, any one rule whose key lies strictly between its ends. After `git $VERB`, every
   * ask or deny rule for git may match, and one is enough to call for a person.
   */
  ranges: KeyRange[];
  /** Every rule in this range. A search may come to the path of any ask or deny rule for reading. */
  whole?: KeyRange;
}

interface KeyRange {
  after: string;
  before: string;
}

/** Ends each field. No pattern holds it, and a space is the character that sorts next. */
const END = "\u001f";
const KEY_WORDS = 8;
const KEY_NAMES = 4;
const READING = "reading";
/** Ask and deny rules share keys, and hold everywhere. */
const STOP = "stop";
/** Where a path pattern starts afresh, so that the names before it say nothing. */
const RESTARTS = /^(?:\.\.|~|\$home|\$\{home\}|%userprofile%|\$env:userprofile)$/;

export function lookupKeyOf(rule: Rule): string {
  const { effect, on, words, folder, conversation } = rule;
  if (effect !== "allow") {
    // A pattern's links are followed, so any name but its last may be absent from the real path.
    if (on !== "command") return fields(STOP, on, ...lastNames(words.join(""), 1));
    const [program, ...rest] = words.slice(0, KEY_WORDS);
    const bare = program === undefined ? [] : [programOf({ words: [{ text: program }] })];
    return fields(STOP, on, ...bare, ...rest);
  }
  const scope = scopeOf(folder, conversation);
  if (rule.readOnly) return scope + fields(READING, ...lastNames(words.join(""), KEY_NAMES));
  const tail = on === "command" ? words.slice(0, KEY_WORDS) : lastNames(words.join(""), KEY_NAMES);
  return scope + fields(on, ...tail);
}

export function lookupForCommands(
  started: ShellCommand[],
  parts: Part[],
  paths: CommandPaths,
  places: Places,
  conversation: string | undefined,
): RuleLookup {
  const keys = new Set([
    fields(STOP, "command"),
    ...stopKeysFor("read", paths.read, places),
    ...stopKeysFor("write", paths.write, places),
  ]);
  const doubts = new Set<string>();
  for (const command of started) {
    if (command.words.length === 0) continue;
    const texts = [programOf(command), ...textsOf(command).slice(1, KEY_WORDS)];
    for (const start of startsOf(texts)) keys.add(fields(STOP, "command") + start);
    const unknown = command.words.findIndex(({ expands }, at) => at > 0 && expands);
    if (unknown > 0 && unknown < KEY_WORDS) {
      doubts.add(fields(STOP, "command", ...texts.slice(0, unknown)));
    }
  }
  for (const { forms, variables } of parts) {
    for (const { command, folders } of forms) {
      const starts = startsOf([...variables, ...textsOf(command)].slice(0, KEY_WORDS));
      for (const scope of scopesOf(folders[0], places, conversation)) {
        for (const start of starts) keys.add(scope + fields("command") + start);
      }
    }
  }
  for (const outside of parts.map(({ bare }) => readOutside(bare, places))) {
    // One rule has to cover all the paths of a command, so its first is enough to find that rule.
    for (const run of outside ? runsOf(outside.slice(0, 1)) : []) {
      for (const scope of scopesOf(places.workspace, places, conversation)) {
        keys.add(scope + fields(READING) + run);
      }
    }
  }
  const searches = paths.forms.some(readsUnnamed);
  const whole = searches ? rangeBelow(fields(STOP, "read")) : undefined;
  return { keys: [...keys], ranges: [...doubts].map(rangeBelow), whole };
}

export function lookupForPaths(
  uses: Rule["on"][],
  paths: PathSpellings[],
  places: Places,
  conversation: string | undefined,
): RuleLookup {
  const runs = runsOf(paths.flatMap(({ real }) => [real, places.inMainCheckout(real)]));
  const keys = uses.flatMap((on) => [
    ...stopKeysFor(on, paths, places),
    ...scopesOf(places.workspace, places, conversation).flatMap((scope) =>
      runs.map((run) => scope + fields(on) + run),
    ),
  ]);
  return { keys: [...new Set(keys)], ranges: [] };
}

function stopKeysFor(on: Rule["on"], paths: PathSpellings[], places: Places): string[] {
  if (paths.length === 0) return [];
  // A pattern's last name may be a link, whose target has another name.
  const links = places.facts.links.flatMap(({ from }) => namesOf(from).slice(-1));
  const spellings = paths.flatMap(({ real, written }) => [...places.counterparts(real), written]);
  const names = [...links, ...spellings.flatMap(namesOf)];
  return [fields(STOP, on), ...names.map((name) => fields(STOP, on, name))];
}

/** The fields for each few names in a row of these paths, and for none: what a pattern could end in. */
function runsOf(paths: string[]): string[] {
  const runs = paths
    .map(namesOf)
    .flatMap((names) => names.flatMap((_, from) => startsOf(names.slice(from, from + KEY_NAMES))));
  return [...new Set(["", ...runs])];
}

/** The keys that go on from this one. */
function rangeBelow(key: string): KeyRange {
  return { after: key, before: `${key.slice(0, -1)} ` };
}

function fields(...texts: string[]): string {
  return texts.map((text) => text + END).join("");
}

/** The fields for the first text, for the first two, and so on, while a pattern could hold them. */
function startsOf(texts: string[]): string[] {
  const starts: string[] = [];
  for (const text of texts) {
    const start = (starts.at(-1) ?? "") + fields(text);
    if (start.length > 2 * LIMITS.patternChars) break;
    starts.push(start);
  }
  return starts;
}

function scopeOf(folder = "", conversation = ""): string {
  return fields("allow", conversation, folder.toLowerCase());
}

/** The whole project, the folder, and the conversation in that folder. */
function scopesOf(
  given: string | undefined,
  places: Places,
  conversation: string | undefined,
): string[] {
  const folder = given && places.inMainCheckout(given);
  return [...new Set([scopeOf(), scopeOf(folder), scopeOf(folder, conversation)])];
}

/** A rule holds on every platform, so its key ignores all that any of them ignores in a name. */
function namesOf(path: string): string[] {
  return path
    .toLowerCase()
    .split(/[\\/]/)
    .map((name) => (name.split(":", 1)[0] ?? "").replace(/[. ]/g, ""))
    .filter(Boolean);
}

function lastNames(pattern: string, count: number): string[] {
  const names = pattern.toLowerCase().split(/[\\/]/);
  const kept = names.slice(names.findLastIndex((name) => RESTARTS.test(name)) + 1);
  return namesOf(kept.join("/")).slice(-count);
}
