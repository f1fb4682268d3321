// The seat belt: what always needs a person. It catches an agent's ordinary ways of doing these
// things. It is no sandbox, since any program that is allowed to run can do them all.
import * as z from "zod";
import { CREDENTIALS } from "../../../protocol/credential-files.ts";
import { pathsOf } from "../../../protocol/paths.ts";
import type { RequestContent } from "../../../protocol/request.ts";
import type { ShellCommand, ShellWord } from "../../../protocol/shell.ts";
import {
  INTERPRETER,
  MOVERS,
  OPAQUE,
  pathsIn,
  phraseOf,
  programOf,
  SHELLS,
  words,
  type CommandLine,
} from "./shell/command-line.ts";
import { discardsWork, forcesPush, isGitMessage } from "./programs/git.ts";
import { dropsData, remoteRisksOf } from "./programs/remote.ts";
import { runsTemporaryFile } from "./programs/temporary-files.ts";
import { reachedBy, withoutBraces } from "./shell/globs.ts";
import { MAX_FOLDERS, type Part } from "./shell/parts.ts";
import type { Places } from "./places.ts";
import { readersOutside } from "./reading.ts";
import { REMOVERS, scratchAmong, writesMachineWide, writtenBy } from "./programs/writes.ts";

export const Risk = z.enum([
  "delete",
  "sudo",
  "force_push",
  "publish",
  "destroy",
  "upload",
  "download",
  "temporary",
  "credentials",
  "unsandboxed",
  "input",
  "outside",
  "settings",
  "state",
]);
export type Risk = z.infer<typeof Risk>;

const ELEVATORS = words("sudo sudoedit doas su pkexec run0 runas gsudo");
const DOWNLOADERS = words("curl wget iwr irm invoke-webrequest invoke-restmethod");
const READS_TREES = /^(?:rg|tar|zip|rsync|(?:e?grep|s?cp) (?:.* )?(?:-[a-zA-Z]*[rRa]|--rec))/;
/** Their first operand is a pattern, unless an option says otherwise. */
const MATCHERS = words("grep egrep rg jq yq");
const SWITCHES = /^-[rRnilwFEHhvcoqs]+$/;
const SETS_GIT =
  /^git config (?!.*(?:--get|--list|-l\b)|get |list)(?:.* )?(?:--unset|[\w-]+\.\S+ )/;

/** What a glob is tried against. `auth*` and `service*` are more often code, so those are left out. */
const GLOB_TARGETS =
  words(`.. .gravity-relay .env .envrc .env.local .env.development .env.production
  .dev.vars .ssh .aws .azure .gnupg .kube .password-store .config/gcloud .config/gh .config/.wrangler
  .wrangler/config .docker/config.json .cargo/credentials .cargo/credentials.toml .gem/credentials
  .m2/settings.xml .vault-token .netrc .npmrc .pypirc .pgpass .git-credentials .credentials.json
  credentials.json oauth_creds.json secrets.json secrets.yaml secrets.yml secrets.toml id_rsa id_dsa
  id_ecdsa id_ed25519 etc/shadow library/keychains proc/self/environ
  *.pem *.key *.p12 *.pfx *.keystore *.jks *.tfstate *.env`);
/** Git and the editor run what these say, whichever agent wrote it. */
const RUNS_LATER = [".git/config", ".git/hooks", ".vscode"];

/** `scratch` is a write that may go to the temporary folder. */
type Use = "read" | "write" | "scratch";

/** In the order of `Risk`. `line` and its `parts` are given for a command. */
export function risksOf(
  ask: RequestContent,
  places: Places,
  line: CommandLine | undefined,
  parts: Part[],
): Risk[] {
  const folder = places.real(ask.folder, places.workspace);
  const found = new Set(
    line ? inLine(line, parts, folder, places) : inSubject(ask, folder, places),
  );
  if (line && dropsData(line.started, ask.subject)) found.add("destroy");
  if (ask.unsandboxed) found.add("unsandboxed");
  if (ask.action === "input") found.add("input");
  return Risk.options.filter((risk) => found.has(risk));
}

function* inLine(line: CommandLine, parts: Part[], folder: string, places: Places): Iterable<Risk> {
  const opened = { started: withoutBraces(line.started), commands: withoutBraces(line.commands) };
  const followed = opened.started !== undefined && opened.commands !== undefined;
  const { started = line.started, commands = line.commands } = opened;
  yield* inPrograms(started, folder, places);
  if (runsDownload(line)) yield "download";
  const folders = foldersOf(line, folder, places);
  const readers = readersOutside(line, parts, places);
  const worksOutside = readers.length === 0 && folders?.some((each) => !places.inWorkspace(each));
  if (!followed || !folders || worksOutside) yield "outside";
  // Git's `-C` otherwise counts as a place to write.
  const onlyRead = new Set(readers.flatMap(({ forms }) => forms[0]?.command.words ?? []));

  const targets = [...GLOB_TARGETS, ...RUNS_LATER, ...places.facts.settings, places.state];
  const paths = { read: new Set<string>(), write: new Set<string>(), scratch: new Set<string>() };
  const add = (use: Use, word: ShellWord, texts: string[]): void => {
    const reached = word.wild && followed ? texts.flatMap((it) => reachedBy(it, targets)) : [];
    for (const text of [...texts, ...reached]) paths[use].add(text);
  };
  for (const command of started) {
    const written = writtenBy(command).filter((word) => !onlyRead.has(word));
    const scratch = scratchAmong(written, command);
    for (const word of written) {
      if (isUnknownPlace(word)) yield "outside";
      add(scratch.has(word) ? "scratch" : "write", word, [word.text]);
    }
  }
  const named = commands.flatMap((command) => [...namedBy(command), ...command.mentions]);
  for (const word of named) add("read", word, pathsIn(word));

  for (const base of folders ?? [folder]) {
    for (const use of ["read", "write", "scratch"] as const) {
      for (const text of paths[use]) yield* atPath(text, base, use, places);
    }
    const isTemporary = (path: string): boolean => places.isScratch(places.real(path, base));
    const namesTemporary = [...paths.read].some(isTemporary);
    if (started.some((it) => runsTemporaryFile(it, namesTemporary, isTemporary))) yield "temporary";
  }
}

function* inSubject(ask: RequestContent, folder: string, places: Places): Iterable<Risk> {
  if (pathsOf(ask).length === 0) {
    const texts = new Set(ask.subject.replaceAll("file://", " ").split(/[\s"',]+/));
    for (const text of texts)
      if (!text.includes("://")) yield* atPath(text, folder, "read", places);
    return;
  }
  // The whole subject too, in case its line break is part of a name.
  for (const path of new Set([ask.subject, ...pathsOf(ask)])) {
    yield* atPath(path, folder, ask.action === "read" ? "read" : "scratch", places);
    // A whole folder is given with everything in it.
    if (places.below(places.real(path, folder), places.state) !== undefined) yield "state";
  }
}

function* atPath(path: string, base: string, use: Use, places: Places): Iterable<Risk> {
  const real = places.real(path, base);
  const writes = use !== "read";
  const isScratch = use === "scratch" && places.isScratch(real);
  if (writes && !places.inWorkspace(real) && !isScratch) yield "outside";
  for (const each of new Set([real, places.written(path, base)])) {
    // The workspace may itself lie below one of these names.
    const name = `/${places.below(places.workspace, each) ?? each}`.toLowerCase();
    const within = (part: string): boolean => `${name}/`.includes(`/${part.toLowerCase()}/`);
    if (CREDENTIALS.test(name)) yield "credentials";
    if (writes && [...RUNS_LATER, ...places.facts.settings].some(within)) yield "settings";
    if (writes && places.isGitPointer(each)) yield "settings";
    const inState = places.below(places.state.toLowerCase(), each.toLowerCase()) !== undefined;
    if (inState || within(".gravity-relay") || name.includes("gravity_relay_home")) yield "state";
  }
}

function* inPrograms(started: ShellCommand[], folder: string, places: Places): Iterable<Risk> {
  for (const command of started) {
    const program = programOf(command);
    const rest = command.words.slice(1).map(({ text }) => text);
    const has = (pattern: RegExp): boolean => rest.some((text) => pattern.test(text));
    const phrase = phraseOf(command);

    const deletes =
      (REMOVERS.has(program) && (command.fed || has(/^(?:-[dfipvx]*r|--r|\/s\b|\/q\/s)/i))) ||
      (program === "robocopy" && has(/^\/(?:mir|purge)$/i)) ||
      (program === "find" && (has(/^(?:-delete|(?:.*\/)?rm)$/) || hidesOption(command, 2))) ||
      (program === "xargs" && has(/^(?:.*\/)?rm$/)) ||
      (program === "rsync" && (has(/^--del/) || hidesOption(command, 1))) ||
      discardsWork(command) ||
      /^(?:rimraf|del-cli)(?:@|$)/.test(program);
    if (deletes) yield "delete";
    if (ELEVATORS.has(program)) yield "sudo";
    if (forcesPush(command)) yield "force_push";
    yield* remoteRisksOf(command);
    if (writesMachineWide(command)) yield "outside";
    // An agent's program has the name of its settings folder.
    const isAgent = places.facts.settings.includes(`.${program}`);
    if (SETS_GIT.test(phrase) || (isAgent && has(/^(?:add|set|remove|install)/))) yield "settings";
    const holdsHome = (text: string): boolean =>
      places.below(places.real(text, folder), places.written("~", "/")) !== undefined &&
      !places.inWorkspace(places.real(text, folder));
    const takesHome = READS_TREES.test(phrase) && namedBy(command).some((it) => holdsHome(it.text));
    if (takesHome || phrase.startsWith("gh auth token")) yield "credentials";
    if (/^gravity-relay(?:@|$)/.test(program)) yield "state";
  }
}

/** From that word on, a variable stands where an option could, and not as the value of one. */
function hidesOption({ words: all }: ShellCommand, from: number): boolean {
  const takesValue = /^-(?:\w*(?:name|path|regex|time|min|depth)|type|size|newer|user|-exclude|e)$/;
  return all.some(
    ({ text, expands }, at) =>
      at >= from &&
      expands === "variable" &&
      /^-*[$`][^/]*$/.test(text) &&
      !takesValue.test(all[at - 1]?.text ?? ""),
  );
}

/** Through a pipe, a substitution, or a file that the same line saves. */
function runsDownload({ started, understood }: CommandLine): boolean {
  const downloads = started.filter((command) => DOWNLOADERS.has(programOf(command)));
  if (downloads.length === 0) return false;
  const nameOf = (word: ShellWord): string => programOf({ words: [word] });
  const written = started.flatMap(writtenBy);
  const saves =
    written.length > 0 ||
    downloads.some((it) => programOf(it) !== "curl" || / -\w*O| --remote-n/.test(phraseOf(it)));
  const saved = new Set([...written, ...downloads.flatMap((it) => it.words.slice(1))].map(nameOf));

  return started.some((command) => {
    const program = programOf(command);
    const [first, ...rest] = command.words;
    if (SHELLS.has(program) || OPAQUE.has(program) || /^(?:eval|source|\.)$/.test(program)) {
      return saves || command.fed || !understood;
    }
    if (!INTERPRETER.test(program))
      return saves && saved.has(program) && /[\\/]/.test(first?.text ?? "");
    const script = rest.find(({ text }) => !/^-./.test(text));
    if (!script || script.text === "-") return command.fed;
    return script.expands === "variable" || (saves && saved.has(nameOf(script)));
  });
}

/** The words that may name a file. */
export function namedBy(command: ShellCommand): ShellWord[] {
  const program = programOf(command);
  // A search that leaves a file out does not touch it.
  const all = command.words.filter(
    ({ text }) => !(program.endsWith("grep") && text.startsWith("--exclude=")),
  );
  if (program === "git") return all.filter((word, at) => word.wild || !isGitMessage(command, at));
  if (program === "echo" && command.writes.length > 0) return all.filter((it) => it.expands);
  if (!MATCHERS.has(program) || all.some(({ text }) => /^-\w*[ef]|^--(?:reg|f)/.test(text)))
    return all;
  const pattern = all.slice(1).find(({ text }) => !SWITCHES.test(text));
  return all.filter((word) => word !== pattern || word.expands || word.text.startsWith("-"));
}

/** Every folder that the line may work in, since a `cd` can fail. Undefined if there is no telling. */
export function foldersOf(line: CommandLine, start: string, places: Places): string[] | undefined {
  const folders = new Set([start]);
  const moves = line.started.filter((each) => MOVERS.has(programOf(each)));
  const isOwn = (move: ShellCommand): boolean =>
    line.commands.includes(move) && move.words[0]?.text === "cd";
  // Then each starts where the one before it ended.
  const certain = line.chained && places.facts.links.length === 0 && moves.every(isOwn);
  let last = start;
  for (const command of moves) {
    const [, to, more] = command.words;
    if (!to || more || to.expands || isUnknownPlace(to) || /^[-+]/.test(to.text)) return undefined;
    for (const from of certain ? [last] : Array.from(folders)) {
      last = places.real(to.text, from);
      // A shell takes `link/..` as written, and the system does not.
      folders.add(last).add(places.real(places.written(to.text, from), "/"));
    }
    if (folders.size > MAX_FOLDERS) return undefined;
  }
  return [...folders];
}

/** A variable, another user's home, or braces that may hold any path. */
function isUnknownPlace({ text, expands }: ShellWord): boolean {
  return (
    expands === "variable" ||
    /^~[^/]/.test(text) ||
    (expands && /\{[^}]*[/~]/.test(text.slice(0, 500))) === true
  );
}
