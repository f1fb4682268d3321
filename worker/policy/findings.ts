// The seat belt: what always needs a person. It catches an agent's ordinary ways of doing these
// things. It is no sandbox, since any program that is allowed to run can do them all.
import * as z from "zod";
import { pathsOf } from "../../protocol/paths.ts";
import type { Ask } from "../../protocol/request.ts";
import { OPAQUE, programOf, SHELLS, words, type CommandLine } from "./command-line.ts";
import type { Places } from "./places.ts";
import type { Command, Word } from "../../protocol/shell.ts";

export const Finding = z.enum([
  "delete",
  "sudo",
  "force_push",
  "download",
  "credentials",
  "unsandboxed",
  "input",
  "outside",
  "settings",
  "state",
]);
export type Finding = z.infer<typeof Finding>;

const REMOVERS = words("rm rmdir rd del erase ri remove-item unlink shred");
const ELEVATORS = words("sudo sudoedit doas su pkexec run0 runas gsudo");
const DOWNLOADERS = words("curl wget iwr irm invoke-webrequest invoke-restmethod");
const INTERPRETER = /^(?:python[\d.]*|node|perl|ruby|php|deno|bun)$/;
export const MOVERS = words("cd chdir pushd popd sl set-location push-location pop-location");
const WRITE_ALL = words(`mv tee touch mkdir truncate chmod chown chgrp move ren md ni new-item
  move-item set-content add-content out-file`);
const WRITE_LAST = words("cp ln install rsync scp copy xcopy copy-item");
/** The options that name where a program writes. */
const OUTPUT_OPTION = new Map([
  ["curl", /^(?:-[a-zA-Z]*o|--output(?:-dir)?)$/],
  ["wget", /^(?:-[a-z]*[OP]|--output-document|--directory-prefix)$/],
  ["tar", /^(?:-C|--directory)$/],
  ["unzip", /^-d$/],
  ["git", /^(?:-C|--output|--git-dir|--work-tree)$/],
  ["cp", /^(?:-t|--target-directory)$/],
  ["dd", /^of$/],
]);
const NOT_A_FILE = /^(?:\/dev\/(?:null|stdout|stderr|tty|fd\/\d+)|nul|-)$/i;

const CREDENTIALS = new RegExp(
  `/(?:${[
    String.raw`\.(?:ssh|aws|azure|gnupg|kube|password-store)(?:/|$)`,
    String.raw`\.config/(?:gcloud|gh|\.wrangler)(?:/|$)|\.wrangler/config|\.docker/config\.json$`,
    String.raw`\.env(?:rc)?(?:$|[.*](?!example$|sample$|template$))|\.dev\.vars`,
    String.raw`(?:[._]netrc|\.npmrc|\.pypirc|\.pgpass|\.git-credentials)$`,
    String.raw`(?:\.?credentials|oauth_creds|auth|secrets)\.(?:json|ya?ml|toml)$`,
    String.raw`id_(?:rsa|dsa|ecdsa|ed25519)$|etc/shadow$|library/keychains|proc/[^/]+/environ$`,
  ].join("|")})|\\.(?:pem|key|p12|pfx|keystore)$`,
);
/** Git and the editor run what these say, whichever agent wrote it. */
const RUNS_LATER = [".git/config", ".git/hooks", ".vscode"];
const MAX_FOLDERS = 4;

/** In the order of `Finding`. `line` is given for a command. */
export function findingsOf(ask: Ask, places: Places, line?: CommandLine): Finding[] {
  const found = new Set<Finding>();
  const folder = places.real(ask.folder, places.workspace);
  const check = (path: string, base: string, writes: boolean): void => {
    for (const finding of atPath(path, base, writes, places)) found.add(finding);
  };
  if (ask.unsandboxed) found.add("unsandboxed");
  if (ask.action === "input") found.add("input");

  if (line) {
    for (const finding of inPrograms(line.started)) found.add(finding);
    const folders = foldersOf(line, folder, places);
    if (!folders?.every((each) => places.inWorkspace(each))) found.add("outside");
    const written = line.started.flatMap(writtenBy).filter(({ text }) => !NOT_A_FILE.test(text));
    if (written.some(isUnknownPlace)) found.add("outside");
    const named = line.commands.flatMap((command) => [...command.words, ...command.mentions]);
    for (const base of folders ?? [folder]) {
      for (const text of new Set(written.map((word) => word.text))) check(text, base, true);
      for (const text of new Set(named.flatMap(pathsIn))) check(text, base, false);
    }
  } else if (pathsOf(ask).length > 0) {
    // The whole subject too, in case its line break is part of a name.
    for (const path of new Set([ask.subject, ...pathsOf(ask)])) {
      check(path, folder, ask.action !== "read");
      // A whole folder is given with everything in it.
      if (places.below(places.real(path, folder), places.state) !== undefined) found.add("state");
    }
  } else {
    const texts = new Set(ask.subject.replaceAll("file://", " ").split(/[\s"',]+/));
    for (const text of texts) if (!text.includes("://")) check(text, folder, false);
  }
  return Finding.options.filter((finding) => found.has(finding));
}

function* atPath(path: string, base: string, writes: boolean, places: Places): Iterable<Finding> {
  const real = places.real(path, base);
  if (writes && !places.inWorkspace(real)) yield "outside";
  for (const each of new Set([real, places.written(path, base)])) {
    // The workspace may itself lie below one of these names.
    const name = `/${places.below(places.workspace, each) ?? each}`.toLowerCase();
    const within = (part: string): boolean => `${name}/`.includes(`/${part.toLowerCase()}/`);
    if (CREDENTIALS.test(name)) yield "credentials";
    if (writes && [...RUNS_LATER, ...places.facts.settings].some(within)) yield "settings";
    const inState = places.below(places.state.toLowerCase(), each.toLowerCase()) !== undefined;
    if (inState || within(".gravity-relay") || name.includes("gravity_relay_home")) yield "state";
  }
}

function* inPrograms(started: Command[]): Iterable<Finding> {
  const downloads = started.some((command) => DOWNLOADERS.has(programOf(command)));
  for (const command of started) {
    const program = programOf(command);
    const rest = command.words.slice(1).map(({ text }) => text);
    const has = (pattern: RegExp): boolean => rest.some((text) => pattern.test(text));
    const git = program === "git" ? rest[0] : undefined;

    const deletes =
      (REMOVERS.has(program) && has(/^(?:-[dfiv]*r|--r|\/s\b|\/q\/s)/i)) ||
      (program === "find" && has(/^(?:-delete|(?:.*\/)?rm)$/)) ||
      (program === "xargs" && has(/^(?:.*\/)?rm$/)) ||
      (program === "rsync" && has(/^--del/)) ||
      (git === "clean" && !has(/^(?:-[a-z]*n|--dry-run)/)) ||
      (git === "rm" && has(/^-[a-z]*r/) && !has(/^--cached$/)) ||
      program === "rimraf";
    if (deletes) yield "delete";
    if (ELEVATORS.has(program)) yield "sudo";
    if (git === "push" && has(/^(?:-[a-z]*[fd]|--(?:for|mi|de|pru)|[+:].)/)) yield "force_push";
    const runsInput = INTERPRETER.test(program) && command.fed && (rest[0] ?? "-") === "-";
    const runsText =
      SHELLS.has(program) || OPAQUE.has(program) || /^(?:eval|source|\.)$/.test(program);
    if (downloads && (runsInput || runsText)) yield "download";
    if (program === "gravity-relay") yield "state";
  }
}

/** Every folder that the line may work in, since a `cd` can fail. Undefined if there is no telling. */
function foldersOf(line: CommandLine, start: string, places: Places): string[] | undefined {
  const folders = new Set([start]);
  for (const command of line.started.filter((each) => MOVERS.has(programOf(each)))) {
    const [, to, more] = command.words;
    if (!to || more || to.expands || isUnknownPlace(to) || /^[-+]/.test(to.text)) return undefined;
    for (const from of Array.from(folders)) {
      // A shell takes `link/..` as written, and the system does not.
      folders.add(places.real(to.text, from)).add(places.real(places.written(to.text, from), "/"));
    }
    if (folders.size > MAX_FOLDERS) return undefined;
  }
  return [...folders];
}

function writtenBy(command: Command): Word[] {
  const program = programOf(command);
  const rest = command.words.slice(1);
  const operands = rest.filter(({ text }) => !text.startsWith("-"));
  const option = OUTPUT_OPTION.get(program);
  const given = rest.flatMap((word, index) => {
    if (option?.test(word.text)) return rest.slice(index + 1, index + 2);
    const [name = ""] = word.text.split("=", 1);
    return option?.test(name) ? [{ ...word, text: word.text.slice(name.length + 1) }] : [];
  });
  const inPlace =
    /^(?:sed|perl)$/.test(program) && rest.some(({ text }) => /^-\w*i|^--in-p/.test(text));
  if (WRITE_ALL.has(program) || REMOVERS.has(program)) return [...command.writes, ...operands];
  if (inPlace) return [...command.writes, ...operands.filter(({ text }) => text !== "").slice(1)];
  return [...command.writes, ...given, ...(WRITE_LAST.has(program) ? operands.slice(-1) : [])];
}

/** A variable, another user's home, or braces that may hold any path. */
function isUnknownPlace({ text, expands }: Word): boolean {
  return (
    expands === "variable" ||
    /^~[^/]/.test(text) ||
    (expands && /\{[^}]*[/~]/.test(text.slice(0, 500))) === true
  );
}

/** A path may follow an option's `=`, curl's `@` or git's `:`. */
function pathsIn({ text }: Word): string[] {
  if (/^https?:\/\//.test(text)) return [];
  return [text, text.slice(Math.max(...["=", "@", ":"].map((mark) => text.lastIndexOf(mark))) + 1)];
}
