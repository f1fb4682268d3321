// Finds where a command's symbols are certainly literal text, so that a mask may cover them. Each
// character gets one of the levels below, or 0 if a shell may act on it.
import { namesCredentialFile } from "../credential-files.ts";
import type { Secret, Span } from "../secret.ts";
import { isScrambled, isPathOrHost } from "../shapes.ts";
import { mayRunWritten, programIn, targetsOf, textWrittenBy, type FileUse } from "./file-writes.ts";
import { EXPANSION, readPipelines } from "./pipelines.ts";
import type { Dialect, WordPart, Pipeline, Word } from "./pipelines.ts";
import { DATA_PROGRAMS, EVALUATORS, programName, COMMAND_READERS } from "./programs.ts";
import { FIXED, findWordRoles } from "./word-roles.ts";

/** In quotes. Literal only if the secret fills them, as a program may run a longer string. */
const QUOTED = 1;
/** An assignment's value, or an argument of a program that runs none of its arguments. */
const DATA = 2;
/** Text that goes into a file of settings which this command does not run. */
const CONTENT = 3;

/** How deep commands within commands are read, as in `ssh host "…"`. */
const MAX_DEPTH = 2;
/** Expansions, which must show. A short or mixed-case `$name` is more likely part of a password. */
const EXPANDED = new RegExp(
  String.raw`\\[^]|(?<kept>${EXPANSION}|%[A-Z_]{4,}%|\$(?:env:)?(?:[A-Z_][A-Z\d_]{2,}|[a-z_]{3,})\b)|(?<unknown>\$[({[]|\`)`,
  "g",
);
/** Symbols that are no syntax in any shell. cmd's variables are matched only to be skipped. */
const INERT = /%[A-Z_]{4,}%|![A-Z_]{6,}!|[@#%^*=:,?~![\]/]/g;
/** Replaces a literal symbol. The rules take it for a letter, and no program's name has it. */
const LETTER = "\u02ac";

function isShellAt(words: Word[], at: number): boolean {
  const name = programName(words[at]?.text ?? "");
  return COMMAND_READERS.has(name) || (name === "." && at === 0);
}

/** How many of a command's first words only set variables. */
function assignmentCount(words: Word[], dialect: Dialect): number {
  if (dialect === "powershell") {
    const start = words.slice(0, 2).map(({ text }) => text);
    return /^\$[\w:]+ ?=/.test(start.join(" ")) && words.length <= 3 ? words.length : 0;
  }
  const other = words.findIndex(
    ({ text, parts }, at) =>
      !(at === 0 && text === "export") && !(/^\w+=/.test(text) && !parts[0]?.quoted),
  );
  return other === -1 ? words.length : other;
}

export class CommandLiterals {
  /** For each character: 0, `QUOTED`, `DATA` or `CONTENT`. */
  readonly levels: Uint8Array;
  /** The end of each quoted string, by its start. */
  readonly strings = new Map<number, number>();
  /** The values that the command puts into a credential file. */
  readonly written: Secret[] = [];
  /** The command has a shell, or arithmetic, that could run a variable's value. */
  readonly evaluates: boolean;
  private readonly use: FileUse;
  private certainTo: number;
  /** Some output goes to a shell, so that anything printed may be run. */
  private readonly feedsShell: boolean;

  constructor(
    private readonly text: string,
    private readonly dialect: Dialect,
  ) {
    const whole = { start: 0, end: text.length };
    const { pipelines, certainTo } = readPipelines(text, whole, dialect);
    this.certainTo = certainTo;
    const hasShell = (words: Word[]): boolean => words.some((_, at) => isShellAt(words, at));
    const shell = pipelines.some(({ commands }) => commands.some(hasShell));
    const sourced =
      text.match(/(?:\b(?:source|eval|sh|bash|zsh)|(?<!\S)\.) [^\n;&|>]{1,200}/g) ?? [];
    const redirected = text.match(/(?:>|\btee )[^\n;&|<>]{1,200}/g) ?? [];
    this.levels = new Uint8Array(text.length);
    this.evaluates = shell || /\(\(|\[\[ |\blet |\beval /.test(text);
    this.feedsShell = pipelines.some(({ commands }) => commands.slice(1).some(hasShell));
    this.feedsShell ||= /\|[^|\n]{0,40}sh\b/.test(text.slice(certainTo));
    this.use = {
      writes: redirected.some(namesCredentialFile),
      runs: sourced.some(namesCredentialFile) || mayRunWritten(pipelines),
    };
    for (const pipeline of pipelines) this.read(pipeline, 1);
  }

  private read(pipeline: Pipeline, depth: number): void {
    const { content, values } = textWrittenBy(this.text, pipeline, this.use);
    for (const { start, end } of values) this.written.push({ start, end, evidence: "file" });
    if (content.length > 0 && !this.feedsShell) {
      for (const part of content) this.mark(part, CONTENT);
      return;
    }

    const { commands, heredocs } = pipeline;
    const saved = targetsOf(pipeline).length > 0;
    let nestable = depth < MAX_DEPTH && !this.feedsShell;
    for (const words of commands) {
      const assignments = assignmentCount(words, this.dialect);
      const program = programIn(words);
      const takesData = DATA_PROGRAMS.has(program);
      let mayBeRun = this.feedsShell || (saved && /^(?:echo|printf)$/.test(program));
      for (const [at, word] of words.entries()) {
        const assigns = at < assignments;
        for (const part of word.parts) {
          if (assigns) this.mark(part, DATA, true);
          else if (part.quoted && !mayBeRun) this.mark(part, takesData ? DATA : QUOTED);
        }
        // ssh and eval join their arguments, so a quote in one reaches into the next.
        if (nestable && !assigns && word.parts.length === 1) this.nest(word.parts[0], depth);
        if (/['"\\]|^cmd\b/i.test(word.text)) nestable = false;
        mayBeRun ||= isShellAt(words, at) || (!takesData && EVALUATORS.has(programName(word.text)));
      }
    }
    if (nestable) for (const heredoc of heredocs) this.nest(heredoc, depth);
  }

  /** Reads a string as a command: what is quoted again inside is literal even if it is run. */
  private nest(part: WordPart | undefined, depth: number): void {
    if (!part?.quoted) return;
    const source = this.text.slice(part.start, part.end);
    if (!/['">]/.test(source) || /'''|"""/.test(source)) return;
    if (part.expands && /[\\$`]/.test(source)) return;
    // In `$'…'`, an escape can stand for a quote.
    if (this.text[part.start - 2] === "$" && source.includes("\\")) return;
    const { pipelines, certainTo } = readPipelines(this.text, part, this.dialect);
    const outer = this.certainTo;
    this.certainTo = Math.min(outer, certainTo);
    for (const pipeline of pipelines) this.read(pipeline, depth + 1);
    this.certainTo = outer;
  }

  private mark(part: WordPart, level: number, assigns = false): void {
    if (part.end > this.certainTo) return;
    const { levels, dialect } = this;
    const source = this.text.slice(part.start, part.end);
    if (part.quoted) this.strings.set(part.start, part.end);
    const set = (from: number, to: number): void => {
      for (let at = from; at < to; at += 1) {
        // Windows hands the arguments of a `.cmd` program to cmd, which ignores single quotes.
        const toCmd =
          dialect === "windows" || (dialect === "powershell" && !assigns && level < CONTENT);
        if (toCmd && /[&|<>]/.test(source.charAt(at))) return;
        levels[part.start + at] = Math.max(level, levels[part.start + at] ?? 0);
      }
    };
    let from = 0;
    for (const { 0: found, index, groups } of part.expands ? source.matchAll(EXPANDED) : []) {
      if (groups?.["unknown"]) return set(from, index);
      if (!groups?.["kept"]) continue;
      set(from, index);
      from = index + found.length;
    }
    set(from, source.length);
  }
}

/** The parts of a secret that only go into a file, and so may be masked wherever they stand. */
export function* writtenPartsOf(
  { start, end }: Span,
  { levels }: CommandLiterals,
): Generator<Span> {
  let from = start;
  for (let at = start; at <= end; at += 1) {
    if (at < end && levels[at] === CONTENT) continue;
    if (at > from) yield { start: from, end: at };
    from = at + 1;
  }
}

/** The command with `LETTER` for each literal symbol of a secret. Offsets stay the same. */
export function withoutSymbols(text: string, secrets: Secret[], literals: CommandLiterals): string {
  const { levels, strings } = literals;
  const symbolic = secrets.filter(({ start, end, evidence }) => {
    const value = text.slice(start, end);
    return (
      evidence !== "key" && evidence !== "wrapping" && /[^\w.-]/.test(value) && !isPathOrHost(value)
    );
  });
  if (symbolic.length === 0) return text;

  const { roles } = findWordRoles(text);
  const isHostAt = (at: number): boolean => roles[at] === FIXED && roles[at - 1] !== FIXED;
  const mentions = new Map<string, number>();
  for (const [name] of literals.evaluates ? text.matchAll(/\w+/g) : []) {
    mentions.set(name, (mentions.get(name) ?? 0) + 1);
  }
  const characters = text.split("");
  for (const { start, end, evidence, variable = "" } of symbolic) {
    const value = text.slice(start, end);
    // In `TOKEN='a;reboot'; eval $TOKEN`, quotes do not keep the value from being run.
    const mayRun = (mentions.get(variable) ?? 0) > 1;
    const needed = mayRun ? CONTENT : strings.get(start) === end ? QUOTED : DATA;
    for (const { index } of value.matchAll(/[^\w.\r\n-]/g)) {
      if ((levels[start + index] ?? 0) >= needed) characters[start + index] = LETTER;
    }
    if (value.includes("://")) continue;
    const scrambled = isScrambled(value);
    for (const { 0: symbol, index } of value.matchAll(INERT)) {
      if (symbol === "/" && !scrambled) continue;
      const startsHost = symbol === "@" && evidence !== "url" && isHostAt(start + index);
      if (startsHost || (symbol.length > 1 && !scrambled)) continue;
      characters.fill(LETTER, start + index, start + index + symbol.length);
    }
  }
  return characters.join("");
}
