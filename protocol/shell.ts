// Reads a POSIX command line. It never guesses: whatever it does not know makes the line unreadable.
// The agent's shell may be bash, zsh or dash, and may be interactive, so a line is `plain` only
// where they agree. A Bash parser such as unbash would not tell us that.

export interface ShellWord {
  /** Without its quotes. An expansion is left as it was written. */
  text: string;
  /** The shell will put something else in its place. */
  expands?: "variable" | "glob";
  /** It has a glob or a brace outside quotes, whether or not it has a variable too. */
  wild?: true;
}

export interface ShellCommand {
  words: ShellWord[];
  /** The files that are redirected to and from, and values assigned to variables. */
  writes: ShellWord[];
  mentions: ShellWord[];
  /** The `NAME=value` words before the program. They are in `mentions` too. */
  assignments?: ShellWord[];
  /** It has a here-document or a here-string. */
  hasDocument?: true;
  /** For `( … )`, which has no words: the commands directly inside. */
  subshell?: ShellCommand[];
  /** Its input comes from the line itself: a pipe, or a here-document. */
  fed: boolean;
  /** What joins it to the command before it, such as `&&`. */
  joiner?: string;
}

export interface ShellScript {
  /** Every simple command, including those inside substitutions. */
  commands: ShellCommand[];
  /** The commands that are inside no other, in order. */
  steps: ShellCommand[];
  /**
   * The steps and their subshells are all that runs, joined by `;`, `&&`, `||`, `|` or a new line.
   * The only expansions are globs, `$?`, and `"$(cat <<'EOF' … )"`, which gives fixed text.
   */
  plain: boolean;
  /** Joined by `&&` alone and not nested, so each command runs only after all before it worked. */
  chained: boolean;
}

/** A command that goes to the folder which follows it, in any shell. */
export const MOVE = /^(?:cd|chdir|pushd|sl|set-location|push-location)$/i;

const MAX_DEPTH = 8;
const BLANKS = /[ \t]+|\\\n/y;
const JOINER = /&&|\|\||\|&?|;|&(?!>)|\n/y;
const REDIRECTION = /\d{0,2}(?:<<<|<<-?|<>|<&|>&|>>|>\||[<>](?!\())|&>>?/y;
const ORDINARY = /[\p{L}\p{M}\p{N}_@%+=:,./-]+(?:(?<=[\p{L}\p{N}])~)?/uy;
const PLAIN_REDIRECTION = /^(?:[12]?(?:>>?|>&)|&>>?|<|<<-?|<<<)$/;
/** Marks that mean nothing where they stand: `~/a`, `!` and `[` alone, `{}`, `HEAD^`, `@{u}`, `a#b`. */
const HARMLESS_MARK =
  /(?<![^ \t])~(?=[/ \t\n]|$)|(?<![^ \t\n;&|(])[![\]](?=[ \t\n;&|)]|$)|\{\}|(?<=[@^])\{[\w-]+\}|(?<=[\w^}])[#^]/y;
/** Inside double quotes, an interactive shell replaces this with text from its history. */
const HISTORY = /!(?![ \t\n=])/;
/** What may follow a `$` that ends a pattern. After any other, some shell may expand it. */
const AFTER_LITERAL_DOLLAR = /^(?:[" |)/]|\\[|)])/;
const QUOTED_DOCUMENT = /^\$\(cat << ?(['"])(\w+)\1\n([^]*)\n\2\n[ \t]*\)$/;
/** A pair that is either counted whole or not at all, whichever quote is open where it starts. */
const SIMPLE_PARENTHESES = /(?<!\\)\((?:[^()'"`\\#\n]|(['"`])[^()'"`\\#\n]*\1)*\)/g;
const VARIABLE = /\$(?:\w+|[@*#?$!-]|\{\w+(?::?[-+][\w./ -]*|[%#]{1,2}[\w./*-]*)?\})/y;
/** In place of a command, and with nothing that would run in a shell that takes no comments. */
const COMMENT = /#(?:[\p{L}\p{M}\p{N} \t#_.,:/+=?-]|(['"])[\w .,:/=-]*\1)*(?=\n|$)/uy;
const ASSIGNMENT = /^[A-Za-z_]\w*\+?=/;
/** A command follows these, so they are passed over. */
const KEYWORD = /(?:if|then|elif|else|fi|while|until|do|done|[!{}])(?=[ \t\n;&|)]|$)/y;
const UNKNOWN_KEYWORDS = ["case", "function", "select", "coproc", "[["];

class Unreadable extends Error {}

/** Undefined for a line that cannot be read with certainty. */
export function parseShell(line: string): ShellScript | undefined {
  const script: ShellScript = { commands: [], steps: [], plain: true, chained: true };
  // Blanks and controls that a shell takes as part of a word, and a reader would not.
  if (/(?![ \t\n])[\p{Cc}\p{Z}]/u.test(line)) return undefined;
  try {
    script.steps = new Parser(line, script).list(0);
    return script;
  } catch (error) {
    if (error instanceof Unreadable) return undefined;
    throw error;
  }
}

/** Every word of a line, with its files and assigned values. Undefined if it cannot be read. */
export function shellWordsOf(line: string): ShellWord[] | undefined {
  return parseShell(line)?.commands.flatMap((it) => [...it.words, ...it.writes, ...it.mentions]);
}

/** Each way to read a word as short options and a value: `-so/a` is `-s o/a` or `-so /a`. */
export function attachedValues(text: string): { option: string; value: string }[] {
  const letters = /^-[a-z\d#]{1,8}/i.exec(text)?.[0].length ?? 0;
  return Array.from({ length: Math.min(letters, text.length - 1) - 1 }, (_, index) => ({
    option: text.slice(0, index + 2),
    value: text.slice(index + 2),
  }));
}

export function isPipe(joiner: string | undefined): boolean {
  return joiner === "|" || joiner === "|&";
}

/**
 * Bash 3.2, which macOS ships, finds the end of `$(` by counting parentheses and quotes, even in a
 * here-document. True if it could end there at the wrong one, and then run some of what follows.
 */
function misleadsOldBash(document: string, after: string): boolean {
  const left = document.replace(SIMPLE_PARENTHESES, " ").replace(SIMPLE_PARENTHESES, " ");
  return /['"`()]/.test(left) && /[$`"]/.test(/\)[^]*/.exec(left + after)?.[0] ?? "");
}

class Parser {
  private at = 0;
  private hasMoved = false;
  private documents: { end: string; literal: boolean; indented: boolean }[] = [];

  constructor(
    private readonly line: string,
    private readonly script: ShellScript,
  ) {}

  /** Up to the end of the line or, below the top, to the closing parenthesis. */
  list(depth: number): ShellCommand[] {
    if (depth > MAX_DEPTH) throw new Unreadable();
    const steps: ShellCommand[] = [];
    let needed = false;
    let previous: string | undefined;
    for (;;) {
      const found = this.command(depth, previous);
      if (found) steps.push(found);
      const joiner = this.take(JOINER);
      if (depth > 0 || (found && (joiner ?? "&&") !== "&&")) this.script.chained = false;
      if (joiner === "\n") this.skipDocuments(depth);
      if (joiner === "\n" && !found) continue;
      if (!found && (needed || joiner !== undefined)) throw new Unreadable();
      if (joiner === undefined) break;
      if (joiner === "&") this.script.plain = false;
      previous = joiner;
      needed = isPipe(joiner) || joiner === "&&" || joiner === "||";
    }
    const closed = depth > 0 ? this.take(/\)/y) !== undefined : this.at === this.line.length;
    if (!closed || this.documents.length > 0) throw new Unreadable();
    return steps;
  }

  /** Undefined if there was nothing before the next joiner. */
  private command(depth: number, joiner: string | undefined): ShellCommand | undefined {
    const command: ShellCommand = {
      words: [],
      writes: [],
      mentions: [],
      fed: isPipe(joiner),
      joiner,
    };
    let found = false;
    let wordsBeforeBoth = Infinity;
    this.skipBlanks();
    if (this.take(COMMENT)) {
      this.script.chained = false;
      // A shell that takes no comments runs this one, and so would join it to the command before.
      this.plainIf(joiner === undefined || joiner === "\n" || joiner === ";");
    }
    for (; ; found = true) {
      this.skipBlanks();
      const first = command.words.length === 0;
      const redirection = this.take(REDIRECTION);
      if (redirection !== undefined) {
        if (redirection.startsWith("&")) {
          wordsBeforeBoth = Math.min(wordsBeforeBoth, command.words.length);
        }
        this.redirect(redirection, command, depth);
      } else if (first && this.take(/\((?!\()/y)) {
        command.subshell = this.list(depth + 1);
        this.plainIf(!found && command.subshell.length > 0);
      } else if (first && this.take(KEYWORD)) {
        this.script.chained = this.script.plain = false;
      } else if (!this.addWord(command, depth)) break;
    }
    if (!found) return undefined;
    this.script.commands.push(command);
    this.hasMoved ||= MOVE.test(command.words[0]?.text ?? "");
    if (wordsBeforeBoth < Infinity) {
      // Dash reads `&>` as `&` and `>`: later words are a new command, and an earlier `cd` is lost.
      this.plainIf(command.words.length === wordsBeforeBoth && !this.hasMoved);
    }
    return command;
  }

  /** False if there is none. */
  private addWord(command: ShellCommand, depth: number): boolean {
    const start = this.at;
    const word = this.word(depth);
    if (!word) return false;
    const first = command.words.length === 0;
    if (first && UNKNOWN_KEYWORDS.includes(word.text)) throw new Unreadable();
    this.plainIf(!command.subshell);
    if (first && ASSIGNMENT.test(this.line.slice(start, this.at))) {
      command.mentions.push(word);
      (command.assignments ??= []).push(word);
    } else command.words.push(word);
    return true;
  }

  private redirect(operator: string, command: ShellCommand, depth: number): void {
    this.skipBlanks();
    const start = this.at;
    const target = this.word(depth);
    if (!target) throw new Unreadable();
    this.plainIf(PLAIN_REDIRECTION.test(operator) && !target.expands);
    if (operator.includes("<<")) command.fed = command.hasDocument = true;
    if (/^\d*<<-?$/.test(operator)) {
      const literal = /['"]|\\(?!\n)/.test(this.line.slice(start, this.at));
      this.documents.push({ end: target.text, literal, indented: operator.endsWith("-") });
    } else if (operator.endsWith("&") && /^(?:\d+|-)$/.test(target.text)) {
      // Any other descriptor may be a file that the shell opened earlier.
      this.plainIf(target.text === "1" || target.text === "2");
    } else {
      (operator.includes(">") ? command.writes : command.mentions).push(target);
    }
  }

  private skipDocuments(depth: number): void {
    for (const { end, literal, indented } of this.documents.splice(0)) {
      for (;;) {
        const written = this.take(/[^\n]+\n?|\n/y)?.replace(/\n$/, "");
        if (written === undefined) throw new Unreadable();
        const text = indented ? written.replace(/^\t+/, "") : written;
        if (text === end) break;
        // Inside parentheses, bash also ends a here-document at `EOF)`.
        if (depth > 0 && text.startsWith(end) && text.includes(")")) throw new Unreadable();
        if (!literal && /\$[([{]|`|\\$/.test(text)) throw new Unreadable();
        this.plainIf(literal || !/[$!]/.test(text));
      }
    }
  }

  private word(depth: number): ShellWord | undefined {
    const start = this.at;
    const word: ShellWord = { text: "" };
    // Not every shell takes comments, so what follows one may or may not run.
    if (this.line[start] === "#") throw new Unreadable();
    // Zsh replaces `=ls` with the program's path.
    this.plainIf(!/^=[^= \t\n]/.test(this.line.slice(start, start + 2)));
    for (;;) {
      const piece =
        this.take(ORDINARY) ??
        this.take(HARMLESS_MARK) ??
        this.quoted(word, depth) ??
        this.special(word, depth);
      if (piece === undefined) return this.at > start ? word : undefined;
      word.text += piece;
    }
  }

  private quoted(word: ShellWord, depth: number): string | undefined {
    const single = this.take(/'[^']*'/y)?.slice(1, -1);
    if (single !== undefined) {
      // Fish takes `\'` for a quote within the text.
      this.plainIf(!single.endsWith("\\"));
      return single;
    }
    if (!this.take(/"/y)) return undefined;
    let text = "";
    while (!this.take(/"/y)) {
      const literal = this.take(/[^"$`\\]+/y);
      this.plainIf(!HISTORY.test(literal ?? ""));
      text +=
        literal ??
        this.take(/\\[$`"\\\n]/y)
          ?.slice(1)
          .replace("\n", "") ??
        this.take(/\\/y) ??
        this.expansion(word, depth, true) ??
        this.literalDollar();
    }
    return text;
  }

  private literalDollar(): string {
    if (!this.take(/\$(?![({[]|\\\n)/y)) throw new Unreadable();
    this.plainIf(AFTER_LITERAL_DOLLAR.test(this.line.slice(this.at, this.at + 2)));
    return "$";
  }

  private special(word: ShellWord, depth: number): string | undefined {
    const glob = this.take(/[*?]|\[(?![ \t])|\{/y);
    if (glob !== undefined) {
      word.expands ??= "glob";
      word.wild = true;
      this.plainIf(glob !== "{");
      return glob;
    }
    const escaped = this.take(/\\[^]/y)?.slice(1);
    if (escaped !== undefined) {
      this.plainIf(escaped !== "\n");
      return escaped.replace("\n", "");
    }
    const expansion = this.expansion(word, depth, false);
    if (expansion !== undefined) return expansion;
    const other = this.take(/[^ \t\n;&|()<>'"`$\\]/y);
    this.plainIf(other === undefined || (other === "]" && word.wild === true));
    return other;
  }

  private expansion(word: ShellWord, depth: number, inQuotes: boolean): string | undefined {
    const [start, commandsBefore] = [this.at, this.script.commands.length];
    const quoted = this.take(/`[^`\\]*`/y);
    if (quoted !== undefined) new Parser(`${quoted.slice(1, -1)})`, this.script).whole(depth + 1);
    else if (this.take(inQuotes ? /\$\((?!\()/y : /[$<>]\((?!\()/y)) this.nested(depth + 1);
    else if (!this.take(VARIABLE)) return undefined;
    word.expands = "variable";

    const text = this.line.slice(start, this.at);
    if (!this.script.plain) return text;
    const onlyCat = inQuotes && this.script.commands.length === commandsBefore + 1;
    const document = onlyCat ? QUOTED_DOCUMENT.exec(text)?.[3] : undefined;
    this.plainIf(
      document === undefined
        ? text === "$?" && this.line[this.at] !== "["
        : !misleadsOldBash(document, this.line.slice(this.at)),
    );
    return text;
  }

  private nested(depth: number): void {
    // A here-document that was opened outside does not begin at a new line inside.
    const outer = this.documents.splice(0);
    this.list(depth);
    this.documents = outer;
  }

  private whole(depth: number): void {
    this.list(depth);
    if (this.at < this.line.length) throw new Unreadable();
  }

  private skipBlanks(): void {
    for (let blank; (blank = this.take(BLANKS));) {
      // With no blank before it, a line's continuation can join two marks into one, as in `((`.
      this.plainIf(blank !== "\\\n" || /[ \t]/.test(this.line.charAt(this.at - 3)));
    }
  }

  private plainIf(condition: boolean): void {
    this.script.plain &&= condition;
  }

  private take(pattern: RegExp): string | undefined {
    pattern.lastIndex = this.at;
    const found = pattern.exec(this.line)?.[0];
    this.at += found?.length ?? 0;
    return found;
  }
}
