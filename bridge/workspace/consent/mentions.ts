// Which watched folders a request, a tool call or a text names. A false match only keeps a
// conversation at the desk, so each word that could be a path is taken for one.
import { existsSync, lstatSync } from "node:fs";
import { basename, join } from "node:path";
import * as z from "zod";
import { LIMITS } from "../../../protocol/limits.ts";
import { orUndefined, parseJson } from "../../../protocol/parse.ts";
import { pathsOf, resolvePath } from "../../../protocol/paths.ts";
import type { RequestContent, Changes } from "../../../protocol/request.ts";
import { attachedValues, MOVE, shellWordsOf } from "../../../protocol/shell.ts";
import { realFolder } from "../../state/folders.ts";
import { foldCase, type FolderMap } from "./folder-map.ts";

/** What ends a path in a text. A colon does too, unless it follows a drive letter. */
const BREAK = /[\s"'`<>|;&(),=@[\]{}*]+|(?<!\b[a-z]):|:(?![\\/])/i;
// oxlint-disable-next-line no-control-regex -- Tools colour the paths that they print.
const COLOUR = /\u001b\[[\d;]*[a-z]/gi;
/** What stands before a path that starts in the working folder: git's `a/`, `$PWD/` or `…/`. */
const LEAD = /^(?:[a-z]|\$\w+|…|\.{3})[\\/]/i;
/** Each `..` at the start of a path, and the name that follows. */
const CLIMB = /^(?:\.\.(?:[\\/]|$))+[^\\/]*/;
const COMMAND_KEY = /^(?:\w*command(?:s|_?line)?|cmd)$/i;
const PATH_KEY = /(?:path|uri|file|dir|directory|folder|cwd|root)s?$/i;
const FOLDER_KEY = /^(?:cwd|work(?:ing)?_?dir(?:ectory)?|dir_?path)$/i;
/** Options by which git, make, npm and the like go to the folder that follows. */
const MOVING_OPTION = /^(?:-C|--(?:cwd|dir|directory|prefix))$/;
/** A `cd` may fail or be undone, so a path is tried from this many of the latest folders. */
const MAX_BASES = 8;
const MAX_DEPTH = 32;
const MAX_NAMES = 64;
const Fields = z.record(z.string(), z.unknown());

/** One search. It remembers what it has read from the disk, so it must be short-lived. */
export class Mentions {
  /** The ids of the folders that were named. */
  readonly found = new Set<string>();
  private readonly place;
  private readonly links = new Map<string, string | undefined>();
  private bases: string[];
  /** The names that hold a character which would end a path, as `Client NDA` does. */
  private readonly namesWithBreaks: RegExp | undefined;

  constructor(private readonly map: FolderMap) {
    const platform = process.platform === "win32" ? "windows" : "posix";
    this.place = { platform, home: map.userHome } as const;
    this.bases = [map.workspace];
    const names = [map.workspace, map.userHome, ...map.paths]
      .flatMap((path) => path.split(/[\\/]/))
      .filter((name) => BREAK.test(name))
      .sort((a, b) => b.length - a.length);
    this.namesWithBreaks =
      names.length > 0 ? RegExp(names.map(literal).join("|"), "gi") : undefined;
  }

  inRequest(content: RequestContent): void {
    this.enter(content.folder);
    for (const path of pathsOf(content)) this.inPath(path);
    if (content.kind === "plan") this.inText(content.subject);
    else if (content.action === "command" || content.action === "input")
      this.inCommand(content.subject);
    else this.inWords(content.subject);
    if (content.changes) this.inChanges(content.changes);
    this.inValue([content.note, content.questions]);
  }

  inChanges({ files, diff }: Changes): void {
    for (const { path } of files) this.inPath(path);
    this.inText(diff);
  }

  /** A tool call's arguments and result, in any agent's shape. A field's name says what it holds. */
  inValue(value: unknown, key = "", depth = 0): void {
    if (typeof value === "string") return this.inField(key, value, depth);
    if (depth > MAX_DEPTH || typeof value !== "object") return;
    if (Array.isArray(value)) {
      for (const item of value) this.inValue(item, key, depth + 1);
      return;
    }
    const fields = Object.entries(value ?? {});
    for (const [name, field] of fields) {
      if (FOLDER_KEY.test(name) && typeof field === "string") this.enter(field);
    }
    for (const [name, field] of fields) this.inValue(field, name, depth + 1);
  }

  inCommand(line: string): void {
    const parsed = shellWordsOf(line);
    this.inSequence(parsed?.map(({ text }) => text) ?? []);
    // The shell's words leave out here-documents, quoted scripts and lines that it cannot read.
    this.inWords(line);
    const globs = parsed?.filter(({ wild }) => wild).map(({ text }) => text);
    const guessed = (): string[] =>
      line.split(/[\s"';&|<>()]+/).filter((word) => /[*?]/.test(word) && word.includes("/"));
    for (const glob of new Set(globs ?? guessed())) this.inGlob(glob);
  }

  /** Prose or output. Only a path into a folder counts, since `ls` shows the folder's own name. */
  inText(text: string): void {
    if (!/[\\/]/.test(text)) return;
    for (const word of new Set(this.wordsOf(text))) {
      if (/[\\/]/.test(word)) this.inPath(word, { onlyInside: true });
    }
  }

  private inField(key: string, text: string, depth: number): void {
    const nested = /json$/i.test(key) ? parseJson(Fields, text) : undefined;
    if (nested?.ok) return this.inValue(nested.value, "", depth + 1);
    if (COMMAND_KEY.test(key)) return this.inCommand(text);
    if (PATH_KEY.test(key)) this.inPath(text);
    this.inText(text);
  }

  private inWords(text: string): void {
    // `$(pwd)/a` and `"$PWD"/a` would otherwise leave `/a`, which starts at the root.
    this.inSequence(this.wordsOf(text.replace(/[)}"`]\//g, " ./")));
  }

  private inSequence(words: string[]): void {
    for (const [at, word] of words.entries()) {
      const before = words[at - 1] ?? "";
      if (MOVE.test(before) || MOVING_OPTION.test(before)) this.enter(word);
      else this.inPath(word);
      for (const { value } of attachedValues(word)) this.inPath(value);
    }
  }

  private enter(folder: string): void {
    this.inPath(folder);
    const { bases } = this;
    const path = shallow(withoutScheme(folder));
    const targets = bases.map((base) => this.real(path, base));
    // The same line may make the folder first, but a chain of such would grow without end.
    const unmade = targets[bases.findLastIndex((base) => this.exists(base))];
    const target = targets.findLast((it) => this.exists(it)) ?? unmade;
    if (target === undefined) return;
    this.bases = [...bases.filter((base) => base !== target), target].slice(-MAX_BASES);
  }

  private inPath(written: string, { onlyInside = false } = {}): void {
    if (written === "" || written.length > LIMITS.fieldChars) return;
    const path = shallow(withoutScheme(written));
    const { workspace } = this.map;
    // Git writes paths from the repository's root, and editors shorten them from the left.
    const [, fromWorkspace] = `/${path}`.split(`/${basename(workspace)}/`, 2);
    const spellings = new Set([path, unescaped(path), path.replace(LEAD, "")]);
    const reals = this.basesOf(path).flatMap((base) =>
      [...spellings].map((spelling) => this.real(spelling, base)),
    );
    if (fromWorkspace) reals.push(this.real(fromWorkspace, workspace));
    for (const real of new Set(reals)) {
      const folder = this.map.around(real);
      if (folder && !(onlyInside && folder.isItself)) this.found.add(folder.id);
    }
  }

  /** Source code is full of `../lib`, so a path that climbs counts only from where it leads somewhere. */
  private basesOf(path: string): string[] {
    const start = CLIMB.exec(path)?.[0];
    if (start === undefined) return this.bases;
    return this.bases.filter((base) => this.exists(this.real(unescaped(start), base))).slice(-1);
  }

  /** A pattern that matches a watched folder, unless the rest of it names a file that is not there. */
  private inGlob(glob: string): void {
    if (!/[*?[{]/.test(glob) || glob.length > LIMITS.fieldChars) return;
    for (const base of this.bases) {
      const pattern = this.map.inMainCheckout(resolvePath(glob, base, this.place));
      const parts = resolvePath(pattern, "/", this.place).split("/");
      for (const folder of this.map.paths) {
        const names = resolvePath(folder, "/", this.place).split("/");
        const rest = parts.slice(names.length).join("/");
        // Without a wildcard among these parts, it is an ordinary path and has been judged as one.
        const wild = parts.slice(0, names.length).some((part) => /[*?[{]/.test(part));
        const matches = wild && names.every((name, at) => mayMatch(parts[at], name));
        if (matches && (/[*?[{]/.test(rest) || existsSync(join(folder, rest)))) this.inPath(folder);
      }
    }
  }

  private wordsOf(text: string): string[] {
    const plain = text.replace(COLOUR, "").replaceAll("file://", " ").replaceAll("\\ ", " ");
    if (!this.namesWithBreaks) return plain.split(BREAK);
    const hex = (name: string): string => `\0${Buffer.from(name).toString("hex")}\0`;
    const restore = (part: string, at: number): string =>
      at % 2 === 1 ? Buffer.from(part, "hex").toString() : part;
    return plain
      .replace(this.namesWithBreaks, hex)
      .split(BREAK)
      .map((word) => word.split("\0").map(restore).join(""));
  }

  private real(path: string, base: string): string {
    return resolvePath(path, base, this.place, (step) => this.follow(step));
  }

  private exists(path: string): boolean {
    return !isShare(path) && existsSync(path);
  }

  private follow(path: string): string | undefined {
    if (isShare(path)) return undefined;
    if (!this.links.has(path)) this.links.set(path, isLink(path) ? realFolder(path) : undefined);
    return this.links.get(path);
  }
}

/** Reading another computer's share would send it this user's Windows credentials. */
function isShare(path: string): boolean {
  return path.startsWith("//");
}

function isLink(path: string): boolean {
  return orUndefined(() => lstatSync(path, { throwIfNoEntry: false }))?.isSymbolicLink() ?? false;
}

/** Compares only what stands before the first wildcard and after the last, so it may match too much. */
function mayMatch(pattern: string | undefined, name: string): boolean {
  if (pattern === undefined) return false;
  const [start = "", ...rest] = foldCase(pattern).split(/[*?[\]{}]/);
  const folded = foldCase(name);
  const end = rest.at(-1);
  return end === undefined ? folded === start : folded.startsWith(start) && folded.endsWith(end);
}

/** Following a path takes time in the square of its depth, and its start says where it is. */
function shallow(path: string): string {
  const names = path.split(/[\\/]/, MAX_NAMES);
  return names.length < MAX_NAMES ? path : names.join("/");
}

function withoutScheme(path: string): string {
  return path.replace(/^file:\/\//, "").replace(/^\/(?=[a-z](?::|%3A))/i, "");
}

/** Some agents escape the paths in their URIs, and some do not. */
function unescaped(path: string): string {
  return path.replace(/(?:%[\da-f]{2})+/gi, (run) =>
    Buffer.from(run.replaceAll("%", ""), "hex").toString(),
  );
}

function literal(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}
