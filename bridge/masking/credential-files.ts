// Which files hold credentials, and which part of their lines is a value.
import { CREDENTIALS } from "../../protocol/credential-files.ts";
import { closingQuote, linesOf, type Line, type Span } from "./secret.ts";
import { isScrambled, looksRandom } from "./shapes.ts";

/** Files whose values are masked although the seat belt does not guard them. */
const ALSO_MASKED =
  /\/(?:\.env[-_~ ][^/]*|\.flaskenv|\.secrets?|\.my\.cnf|\.htpasswd|\.s3cfg|\.boto|\.yarnrc\.yml|pgpass\.conf|kubeconfig|credentials|local\.settings\.json)$|\.(?:tfvars|ppk|p8)$/;
const ENV_GLOB = /(?:^|\/)\*?\.e(?:nv?)?[*?]+$/;
const EXAMPLE = /[._-](?:example|sample|template|dist)$/;
/** SSH files that hold no secret. They must show, as a line can run a program or let someone in. */
const SSH_SETTINGS = /\/\.ssh\/(?:config|rc|authorized_keys2?|known_hosts|[^/]+\.pub)$/;

export function isCredentialFile(path: string): boolean {
  const name = `/${path.replaceAll("\\", "/").toLowerCase()}`;
  if (EXAMPLE.test(name) || SSH_SETTINGS.test(name)) return false;
  return CREDENTIALS.test(name) || ALSO_MASKED.test(name);
}

/** Whether any word of a command, or of a tool's arguments, is a credential file. */
export function namesCredentialFile(text: string): boolean {
  const words = text.match(/[^\s"'`;|&<>(){}=:,@]{1,1024}/g) ?? [];
  // With no dot, slash or underscore, `credentials` is just a word in a sentence.
  return words.some(
    (word) =>
      /[./\\_]|^kubeconfig$/.test(word) &&
      (ENV_GLOB.test(word) || isCredentialFile(word.replace(/\\$/, ""))),
  );
}

/** A credential file that a shell runs. Its commands must show, so only assignments are masked. */
export function isScript(path: string): boolean {
  return /\.envrc[^/\\]*$|\.(?:ba|z)?sh$/i.test(path);
}

/** After a line's number or a comment's mark: `NAME=`, `name: `, `"name": ` or npm's `//host/:name=`. */
const NAMED =
  /^\s{0,80}(?:\d{1,6}[\t:])?(?:[-+] ?)?(?:# ?(?=[\w ]{1,80}=))?(?:export )?(?:\/\/[\w./-]{1,100}(?::\d+\/)?:)?(["']?)(?<name>[a-z_][\w.-]{0,79})\1[ \t]{0,40}(?:=[ \t]{0,40}|:(?:[ \t]{1,40}|$))/i;
const LINE_MARK = /^\s{0,80}(?:\d{1,6}[\t:])?[-+]?/;
/** Brackets, a section's heading or a key's armour. */
const STRUCTURE = /^(?:[[\]{},]{1,3}|---|\[[a-z][a-z .-]{0,40}\]|-{5}(?:BEGIN|END) [A-Z ]+-{5})$/;
const ASSIGNED =
  /(?<=^|[^\w$\\-]|\\n|^-)(?<name>[A-Za-z_]\w{0,79})=(?:"(?<double>(?:(?!\$\()[^"`\n])+)"|'(?<single>[^'\n]+)'|(?<bare>[^\s"'`;|&<>()\\]+)(?<call>\()?)/dg;

type LineTest = (line: string) => boolean;

export interface FileValue extends Span {
  name?: string;
}

/** The values of `NAME=value` within a script. What a substitution runs is no value. */
export function* assignedValues({ text, start }: Line): Generator<FileValue> {
  for (const { groups, indices } of text.matchAll(ASSIGNED)) {
    if (groups?.["call"]) continue;
    const { double, single, bare } = indices?.groups ?? {};
    const [from, to] = double ?? single ?? bare ?? [0, 0];
    yield { start: start + from, end: start + to, name: groups?.["name"] };
  }
}

/**
 * Reads the lines of a credential file in order, whatever its format. All of a line counts as a
 * value, comments too, except a name at its start and what is plainly structure.
 */
export class ValueReader {
  /** The quote of a value that began on an earlier line. */
  private quote: string | undefined;
  /** The indentation of the name that began a YAML block. */
  private block: number | undefined;

  /**
   * `midway` says that reading starts inside the file, perhaps inside a block of several lines.
   * `isInnerLine` knows such lines from the whole file.
   */
  constructor(
    private readonly isInnerLine: LineTest = () => false,
    private readonly script = false,
    private midway = false,
  ) {}

  read(line: Line): FileValue[] {
    const { text, start } = line;
    const [indent, end] = [text.search(/\S/), text.trimEnd().length];
    if (indent === -1) return [];
    const all = [{ start: start + indent, end: start + end }];
    if (this.quote !== undefined) {
      if (closingQuote(text, 0, this.quote) < text.length) this.quote = undefined;
      return all;
    }
    if (this.block !== undefined && indent > this.block) return all;
    this.block = undefined;
    this.midway &&= indent > 0;
    if (this.midway && /^\s+[a-z]/.test(text) && !this.script) return all;
    if (STRUCTURE.test(text.trim())) return [];
    if ([text, text.replace(LINE_MARK, "")].some((it) => this.isInnerLine(it.trim()))) return all;

    const named = NAMED.exec(text);
    const name = named?.groups?.["name"] ?? "";
    const from = named?.[0].length ?? 0;
    const value = text.slice(from, end);
    const quote = named ? /^["'`]/.exec(value)?.[0] : undefined;
    const closedAt = quote === undefined ? value.length : closingQuote(value, 1, quote);
    const closed = closedAt < value.length;
    const comment = text[indent] === "#";
    if (!closed && !comment) this.quote = quote;
    if (this.script && !comment && !this.quote) return [...assignedValues(line)];

    // What looks like `name=` may be the start of a password, or base64 with its padding.
    const padding = /^=*$/.test(value) && named?.[0].endsWith("=") && /[a-z]/.test(name);
    const odd = /[a-z]/.test(name) && /[A-Z\d]/.test(name) && isScrambled(name);
    if (!named || padding || odd || (looksRandom(name) && !name.includes("_"))) return all;
    if (/^[|>][-+\d]{0,2}$/.test(value)) this.block = indent;
    if (this.block !== undefined || /^(?:[[{]|""|'')?,?$/.test(value)) return [];
    const inner = closed && /^,?$/.test(value.slice(closedAt + 1));
    const [first, last] = inner ? [from + 1, from + closedAt] : [from, end];
    return [{ start: start + first, end: start + last, name }];
  }
}

/** The values in a text that is all or part of a credential file. */
export function valuesIn(text: string, offset = 0, isInnerLine?: LineTest): FileValue[] {
  const reader = new ValueReader(isInnerLine);
  return [...linesOf(text, offset)].flatMap((line) => reader.read(line));
}

/** The lines of a whole file that are part of a value, although alone they read as `name=value`. */
export function innerLinesOf(text: string): string[] {
  return valuesIn(text)
    .filter(({ name }) => name === undefined)
    .map(({ start, end }) => text.slice(start, end))
    .filter((line) => NAMED.test(line));
}
