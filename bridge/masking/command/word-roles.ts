import { closingQuote, type Span } from "../secret.ts";
import { FILE_PROGRAMS, OPERANDS, programName, COMMAND_READERS } from "./programs.ts";

/** Part of a word that says nothing about what runs, so a mask may cover it. */
export const FREE = 0;
/** Part of a word that names a program or a file, or assigns ahead of one. */
const NAMING = 1;
/** Part of a host, or of a word such as `sudo` that decides how the rest is read. Never masked. */
export const FIXED = 2;

export interface WordRoles {
  /** For each character: `FREE`, `NAMING` or `FIXED`. */
  roles: Uint8Array;
  /** For each character: 1 where a word starts, after any quotes. */
  wordStarts: Uint8Array;
  /** For each character: 1 inside bash's quotes or a heredoc, if these hold no substitution. */
  quoted: Uint8Array;
  hasShell: boolean;
}

/** A call with a string, `f("x")`, starts no command; nor do `${x}` and JSON's `{"x"`. */
const PIECE =
  /(?<skip>[\\^]\r?\n|(?<=\w)\((?=\\?["'])|\{(?=\\?["'])|<<<|\d?>&[\d-])|(?<separator>[\n\r;|&()`{}])|(?<redirect>[<>]+)|(?:\$\{\w+\}|[^\s;|&()`{}<>\\^]|[\\^](?!\r?\n)){1,65536}/g;
const AUTHORITY = /:\/\/[^\s/?#\\]*/g;
const QUOTING = /\\[^]|(?<!\S)#.*|'[^']*'?|"|(?<!<)<<-? ?["'\\]?(\w+)["']?|\n/g;

function heredocEnd(text: string, from: number, tag: string): number {
  const line = /^.*$/gm;
  line.lastIndex = from;
  for (const match of text.matchAll(line)) if (match[0].trim() === tag) return match.index;
  return text.length;
}

/** Strings and heredocs. An unclosed one is left out: another shell may not see it as open. */
function* quotedSpans(text: string): Generator<Span> {
  const quoting = new RegExp(QUOTING);
  let tag: string | undefined;
  for (let match = quoting.exec(text); match; match = quoting.exec(text)) {
    const start = match.index + 1;
    tag ??= match[1];
    if (/^'[^]*'$/.test(match[0])) yield { start, end: quoting.lastIndex - 1 };
    else if (match[0] === '"' || (match[0] === "\n" && tag !== undefined)) {
      const heredoc = match[0] === "\n" ? tag : undefined;
      const end = heredoc ? heredocEnd(text, start, heredoc) : closingQuote(text, start, '"');
      if (heredoc) tag = undefined;
      quoting.lastIndex = end + 1;
      if (end < text.length) yield { start, end };
    }
  }
}

/** True for `os.system("x")`, and false for `connect("x")`. */
function runsItsArgument(callee: string): boolean {
  const name = callee.slice(callee.lastIndexOf(".") + 1);
  return OPERANDS.has(name) || FILE_PROGRAMS.has(name);
}

/**
 * Finds the words that say what runs and where. The shell is unknown, and a string may be handed to
 * another, so a separator counts even inside quotes: a wrong guess shows more, never less.
 */
export function findWordRoles(text: string): WordRoles {
  const roles = new Uint8Array(text.length);
  const wordStarts = new Uint8Array(text.length);
  const quoted = new Uint8Array(text.length);
  let hasShell = false;
  let operands = 1;
  let files = false;
  let previous = "";

  for (const { 0: word, index, groups } of text.matchAll(PIECE)) {
    if (groups?.["skip"]) {
      if (word === "(") operands = runsItsArgument(previous) ? 1 : 0;
      continue;
    }
    if (groups?.["separator"]) [operands, files, previous] = [1, false, ""];
    if (groups?.["redirect"]) previous = ">";
    if (groups?.["separator"] || groups?.["redirect"]) continue;

    const end = index + word.length;
    const name = programName(word);
    wordStarts[index + Math.max(0, word.search(/[^"'\\$]|\$(?!')/))] = 1;
    const assigns = /^["']?[\w$:]+\+?=/.test(word);
    const isOption = /^-|^\/[a-z]$/i.test(word);
    const url = word.includes("://");
    if (previous === ">" || files) roles.fill(url ? FREE : NAMING, index, end);
    else if (operands > 0) {
      if (!url) roles.fill(NAMING, index, end);
      if (!assigns && FILE_PROGRAMS.has(name)) files = true;
      // What follows an option may be its value, with the operand still to come.
      if (!assigns && !isOption && previous !== "-" && !/^\d+[smh]?$/.test(word)) operands -= 1;
    }
    if (!assigns && !url && (OPERANDS.has(name) || FILE_PROGRAMS.has(name))) {
      roles.fill(FIXED, index, end);
      operands = Math.max(operands, OPERANDS.get(name) ?? 0);
      hasShell ||= COMMAND_READERS.has(name);
    }
    const login = word.lastIndexOf("@");
    if (login >= 0 && (files || /^(?:ssh|sftp)$/.test(previous)))
      roles.fill(FIXED, index + login, end);
    previous = isOption ? "-" : name;
  }

  for (const { 0: authority, index } of text.matchAll(AUTHORITY)) {
    const host = Math.max(0, authority.lastIndexOf("@"));
    const length = authority.slice(host).search(/[;|&,]|$/);
    roles.fill(FIXED, index + host, index + host + length);
  }
  for (const { start, end } of quotedSpans(text)) {
    if (!/\$\(|`/.test(text.slice(start, end))) quoted.fill(1, start, end);
  }
  return { roles, wordStarts, quoted, hasShell };
}
