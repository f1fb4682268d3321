// Reads a command's words and quotes, with their offsets, and says how far that reading is certain.
// `protocol/shell.ts` cannot do this job: rules must never guess, so it refuses a whole line that
// it does not know, and reads only POSIX. Masking needs a result for any text, in any shell.
import { readAt, type Span } from "../secret.ts";

/** On `windows` the shell may be cmd, PowerShell or Git's bash. */
export type Dialect = "posix" | "powershell" | "windows";

/** A piece of a word with one kind of quoting, or a heredoc. The span excludes its quotes. */
export interface WordPart extends Span {
  quoted: boolean;
  /** Variables and substitutions are expanded in it. */
  expands: boolean;
}

export interface Word extends Span {
  /** Without its quotes. A redirection's operator is a word of its own. */
  text: string;
  parts: WordPart[];
}

export interface Pipeline {
  commands: Word[][];
  heredocs: WordPart[];
}

export interface Script {
  pipelines: Pipeline[];
  /** Past this offset the reading is a guess, which may find secrets but proves no symbol harmless. */
  certainTo: number;
}

/** Limits the guesses, because each can cost a pass over the rest of the text. */
const MAX_GUESSES = 40;

/** `$(…)` and `${…}` with no quoting inside, so that their end is beyond doubt. */
export const EXPANSION = String.raw`\$\([^()'"\`\\\n#]{0,400}\)|\$\{[^{}'"\`\\\n$]{0,200}\}`;

const BLANK = /[ \t\r]+|\\\r?\n/y;
/** A comment with no unclosed quote, which an interactive zsh, taking no comments, would open. */
const COMMENT = /#(?:[^\n'"`]|'[^\n']*'|"[^\n"]*")*(?=\n|$)/y;
const HEREDOC = /<<(-?)[ \t]*(?:'([\w-]+)'|"([\w-]+)"|\\(\w+)|(\w+))(?=[\s;&|<>)])/y;
const HERE_STRING = /@(['"])\r?\n[^]*?\n\1@/y;
const REDIRECTION = /<<<|\d?>&[\d-]|[\d&]?>>?(?!\()|<(?![<(])/y;
const SEPARATOR = /&&|\|\||[;&|)\n]|\((?!\()/y;
const SINGLE = /'[^']*'/y;
/** The `$` of a `$'…'` with no escaped quote, which ends alike in shells that lack that form. */
const DOLLAR_QUOTE = /\$(?='[^']*(?<!\\)')/y;
const DOUBLE = new RegExp(String.raw`"(?:[^"\\$\`]|\\[^]|${EXPANSION}|\$(?![({[]))*"`, "y");
const PLAIN = new RegExp(
  String.raw`(?:[^\s;&|()<>'"\`\\$]|\\[^\r\n]|${EXPANSION}|\$(?![({['"]))+`,
  "y",
);
/** Quotes that fish, or a Windows shell, ends in another place than bash does. */
const DOUBTFUL = { posix: /^'[^]*\\'$/, other: /\\["']|[\u2018-\u201e]|^[^'"]*\\[;&|(]/ };

class PipelineReader implements Script {
  readonly pipelines: Pipeline[] = [];
  certainTo: number;
  private pipeline: Pipeline = { commands: [], heredocs: [] };
  private words: Word[] = [];
  private word: Word | undefined;
  private openHeredocs: { end: RegExp; expands: boolean; of: Pipeline }[] = [];
  private at = 0;

  constructor(
    private readonly text: string,
    private readonly offset: number,
    private readonly dialect: Dialect,
  ) {
    this.endPipeline();
    this.certainTo = offset + text.length;
    for (let guesses = 0; this.at < text.length && guesses < MAX_GUESSES;) {
      const from = this.at;
      // After a guess, `)"` is most often the end of a `"$(…)"` whose start could not be read.
      const closes = guesses > 0 && text.startsWith(')"', from - 1);
      if (!closes && this.step()) continue;
      this.certainTo = Math.min(this.certainTo, offset + from);
      this.at = Math.max(this.at, from + 1);
      guesses += 1;
    }
  }

  /** Reads one token. False where the reading stops being certain. */
  private step(): boolean {
    if (this.take(BLANK)) return this.endWord();
    if (!this.word && this.text[this.at] === "#") return this.take(COMMENT) !== undefined;
    if (this.dialect === "powershell" && /^@['"]/.test(this.text.slice(this.at, this.at + 2))) {
      return this.hereString();
    }
    if (this.dialect !== "powershell" && this.openHeredoc()) return this.endWord();
    const operator = this.take(REDIRECTION);
    if (operator) {
      this.endWord();
      this.words.push({ ...this.last(operator.length), text: operator, parts: [] });
      return true;
    }
    const separator = this.take(SEPARATOR);
    if (separator === undefined) return this.part();
    if (separator === "|") this.endCommand();
    else this.endPipeline();
    return separator !== "\n" || this.readHeredocs();
  }

  private part(): boolean {
    if (this.dialect === "posix") this.take(DOLLAR_QUOTE);
    const source = this.take(SINGLE) ?? this.take(DOUBLE) ?? this.take(PLAIN);
    if (source === undefined) return false;
    if (this.dialect !== "posix" && DOUBTFUL.other.test(source)) return false;
    const { start, end } = this.last(source.length);
    const quotes = /^['"]/.test(source) ? 1 : 0;
    if (!this.word) this.words.push((this.word = { start, end, text: "", parts: [] }));
    const expands = !source.startsWith("'");
    this.word.parts.push({ start: start + quotes, end: end - quotes, quoted: quotes > 0, expands });
    this.word.text += source.slice(quotes, source.length - quotes);
    this.word.end = end;
    return !DOUBTFUL.posix.test(source) || !this.text.includes("'", this.at);
  }

  private hereString(): boolean {
    const source = this.take(HERE_STRING);
    if (source === undefined || /[\u2018-\u201e]@/.test(source)) return false;
    const { start, end } = this.last(source.length);
    const expands = source[1] === '"';
    this.pipeline.heredocs.push({ start: start + 2, end: end - 2, quoted: true, expands });
    return true;
  }

  private openHeredoc(): boolean {
    HEREDOC.lastIndex = this.at;
    const [source, tabs, ...tags] = HEREDOC.exec(this.text) ?? [];
    if (source === undefined) return false;
    this.at += source.length;
    const end = new RegExp(String.raw`(?<=\n)${tabs ? "\t*" : ""}${tags.join("")}\r?(?=\n|$)`, "g");
    this.openHeredocs.push({ end, expands: tags.at(-1) !== undefined, of: this.pipeline });
    return true;
  }

  private readHeredocs(): boolean {
    let certain = true;
    for (const { end, expands, of } of this.openHeredocs.splice(0)) {
      end.lastIndex = this.at;
      // A heredoc that is never closed takes the rest of the text.
      const { index = this.text.length, 0: tag = "" } = end.exec(this.text) ?? {};
      const span = { start: this.offset + this.at, end: this.offset + index };
      of.heredocs.push({ ...span, quoted: true, expands });
      // A backslash that joins two lines could form the closing tag, and so end the heredoc early.
      certain &&= tag !== "" && !(expands && /\\\r?\n/.test(this.text.slice(this.at, index)));
      this.at = index + tag.length;
    }
    return certain;
  }

  private take(pattern: RegExp): string | undefined {
    const source = readAt(pattern, this.text, this.at);
    this.at += source?.length ?? 0;
    return source;
  }

  private last(length: number): Span {
    return { start: this.offset + this.at - length, end: this.offset + this.at };
  }

  private endWord(): true {
    this.word = undefined;
    return true;
  }

  private endCommand(): void {
    this.endWord();
    this.pipeline.commands.push((this.words = []));
  }

  private endPipeline(): void {
    const { commands, heredocs } = this.pipeline;
    const opensHeredoc = this.openHeredocs.at(-1)?.of === this.pipeline;
    if (commands.length === 1 && this.words.length + heredocs.length === 0 && !opensHeredoc) return;
    this.pipelines.push((this.pipeline = { commands: [], heredocs: [] }));
    this.endCommand();
  }
}

export function readPipelines(text: string, { start, end }: Span, dialect: Dialect): Script {
  return new PipelineReader(text.slice(start, end), start, dialect);
}
