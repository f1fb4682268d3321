// Lines of a credential file within other text: a diff's hunks, and a search's matches.
import { isCredentialFile, isScript, ValueReader } from "../credential-files.ts";
import { isInnerLine, isLinkedCredentialFile } from "../known-secrets.ts";
import { matchesOf, type Line, type Secret, type Span } from "../secret.ts";

const HEADER = /^--- (.*)\r?\n\+\+\+ (.*)\r?\n(?=@@)/gm;
/** In the patches that OpenAI's models write, each of these ends the file before it. */
const PATCH_HEADER =
  /^[ \t]{0,40}\*{3} *(?:\w+ File:(.*)(?:\r?\n[ \t]{0,40}\*{3} *Move to:(.*))?|End Patch)/gim;
const HUNK = /^@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@/;
const MATCH =
  /^(?<path>(?:[A-Z]:)?[^\s:]{1,300}?)(?::\d+:|-\d+-|[:-](?=(?:export )?[A-Z_][A-Z\d_]*=))(?<line>.+)/gm;

function holdsCredentials(path: string): boolean {
  return isCredentialFile(path) || isLinkedCredentialFile(path);
}

/** Git quotes an unusual name, and `diff` puts a tab and a time after each. */
function pathIn(header: string): string {
  return header
    .replace(/\t.*/, "")
    .trim()
    .replace(/^"|"$/g, "")
    .replace(/^[ab]\//, "");
}

/** Only a line feed ends a diff's line: a file with old Mac line ends is a single line there. */
function* diffLines(text: string, from: number): Generator<Line> {
  for (const { 0: line, index } of text.slice(from).matchAll(/[^\r\n][^\n]*/g)) {
    yield { text: line, start: from + index };
  }
}

/** The lines of one file's hunks, by their counts, since a removed line can look like a header. */
function* hunkLines(text: string, from: number): Generator<Line> {
  let remaining = 0;
  for (const line of diffLines(text, from)) {
    if (!/^[ +\\@-]/.test(line.text) || (remaining <= 0 && line.text.startsWith("--- "))) return;
    const hunk = HUNK.exec(line.text);
    if (hunk) remaining = Number(hunk[1] ?? 1) + Number(hunk[2] ?? 1);
    else if (line.text.startsWith(" ")) remaining -= 2;
    else if (/^[+-]/.test(line.text)) remaining -= 1;
    yield line;
  }
}

/** The old and the new text get a reader each, since each has its own open quotes. */
function* valuesInHunks(lines: Line[], paths: string[]): Generator<Span> {
  const script = paths.every((path) => isScript(path) || path === "/dev/null");
  const fresh = (midway: boolean): ValueReader => new ValueReader(isInnerLine, script, midway);
  let [before, after] = [fresh(false), fresh(false)];
  for (const { text, start } of lines) {
    const from = (skipped: number): Line => ({ text: text.slice(skipped), start: start + skipped });
    if (text.startsWith("@@")) {
      const midway = !/^@@ -[01][, ]/.test(text);
      [before, after] = [fresh(midway), fresh(midway)];
      // An earlier line of the file may be repeated after the hunk's numbers.
      yield* fresh(false).read(from(HUNK.exec(text)?.[0].length ?? 2));
    } else if (!/^(?:\\ No newline|\*{3} End of File)/.test(text)) {
      const line = from(/^[ +-]/.test(text) ? 1 : 0);
      if (!text.startsWith("+")) yield* before.read(line);
      if (!text.startsWith("-")) yield* after.read(line);
    }
  }
}

function* valuesInDiffs(text: string): Generator<Span> {
  let readTo = 0;
  for (const match of matchesOf(text, HEADER)) {
    const paths = match.slice(1).map(pathIn);
    if (match.index < readTo || !paths.some(holdsCredentials)) continue;
    const lines = [...hunkLines(text, match.index + match[0].length)];
    readTo = lines.at(-1)?.start ?? 0;
    yield* valuesInHunks(lines, paths);
  }
  const headers = [...matchesOf(text, PATCH_HEADER)];
  for (const [at, match] of headers.entries()) {
    const paths = match.slice(1).filter(Boolean).map(pathIn);
    if (!paths.some(holdsCredentials)) continue;
    const upToNext = text.slice(0, headers[at + 1]?.index);
    yield* valuesInHunks([...diffLines(upToNext, match.index + match[0].length)], paths);
  }
}

export function* findInExcerpts(text: string): Generator<Secret> {
  for (const value of valuesInDiffs(text)) yield { ...value, evidence: "excerpt" };
  for (const { 0: match, index, groups } of matchesOf(text, MATCH)) {
    const { path = "", line = "" } = groups ?? {};
    if (!isCredentialFile(path)) continue;
    const start = index + match.length - line.length;
    for (const value of new ValueReader(isInnerLine).read({ text: line, start })) {
      yield { ...value, evidence: "excerpt" };
    }
  }
}
