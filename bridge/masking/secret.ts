import { MASK } from "../../protocol/text.ts";

export interface Span {
  start: number;
  end: number;
}

export interface Secret extends Span {
  /**
   * How it was found: by the value itself, the words before it, its place in a URL, the lines of a
   * key, the credential file that it goes into, or a diff or search result that quotes one.
   * A `wrapping` is a secret with the prefix and quotes around it, which may be part of it. An
   * `operand` follows a word such as `reset-password`, which in a command may name a branch.
   */
  evidence: "format" | "label" | "url" | "key" | "file" | "excerpt" | "wrapping" | "operand";
  /** The name that it is assigned to, by which a command could use it. */
  variable?: string;
}

/** The span of the group named `value`, for a pattern with the `d` flag. */
export function valueSpan(match: RegExpMatchArray): Span {
  const [start, end] = match.indices?.groups?.["value"] ?? [0, 0];
  return { start, end };
}

/** Spans that touch or overlap become one mask. */
export function applyMasks(text: string, spans: Span[]): string {
  const parts: string[] = [];
  let shownFrom = 0;
  for (const { start, end } of spans.toSorted((a, b) => a.start - b.start)) {
    if (parts.length === 0 || start > shownFrom) parts.push(text.slice(shownFrom, start), MASK);
    shownFrom = Math.max(shownFrom, end);
  }
  return parts.join("") + text.slice(shownFrom);
}

/** Faster than `matchAll` on a short text with no match, because that copies its pattern first. */
export function matchesOf(text: string, pattern: RegExp): Iterable<RegExpExecArray> {
  return text.search(pattern) === -1 ? [] : text.matchAll(pattern);
}

export function spansOf(text: string, pattern: RegExp, offset: number): Span[] {
  return Array.from(text.matchAll(pattern), ({ 0: found, index }) => ({
    start: offset + index,
    end: offset + index + found.length,
  }));
}

/** What a sticky pattern matches at that offset. */
export function readAt(pattern: RegExp, text: string, at: number): string | undefined {
  pattern.lastIndex = at;
  return pattern.exec(text)?.[0];
}

/** The offset of the next `quote`, or the text's length. Only a double quote can be escaped. */
export function closingQuote(text: string, from: number, quote: string): number {
  for (let at = from; at < text.length; at += 1) {
    if (text[at] === quote) return at;
    if (text[at] === "\\" && quote === '"') at += 1;
  }
  return text.length;
}

/** The quote that is still open at the end of `before`. An apostrophe in a word opens none. */
export function openQuote(before: string): string | undefined {
  let open: string | undefined;
  for (const [quote] of before.matchAll(/["`]|(?<![a-z])'|'(?![a-z])/gi)) {
    if (open === undefined) open = quote;
    else if (open === quote) open = undefined;
  }
  return open;
}

/** The line up to that offset. Bounded, so that one long line takes linear time. */
export function lineBefore(text: string, at: number): string {
  const lead = text.slice(Math.max(0, at - 110), at);
  return lead.slice(lead.lastIndexOf("\n") + 1);
}

export interface Line {
  text: string;
  start: number;
}

/** The lines that are not empty, without their line breaks. */
export function* linesOf(text: string, offset = 0): Generator<Line> {
  for (const { 0: line, index } of text.matchAll(/[^\r\n]+/g)) {
    yield { text: line, start: offset + index };
  }
}
