// Where a command writes, as far as its words tell.
import { attachedValues, type ShellCommand, type ShellWord } from "../../../../protocol/shell.ts";
import { phraseOf, programOf, words } from "../shell/command-line.ts";

export const REMOVERS = words("rm rmdir rd del erase ri remove-item unlink shred");
/** A link's source counts too, since the same line could go on to write through the link. */
const WRITE_ALL = words(`mv ln tee touch mkdir truncate chmod chown chgrp move ren md ni new-item
  move-item set-content add-content out-file gzip gunzip patch virtualenv robocopy`);
const WRITES_ALL = /^(?:git (?:clone|init|worktree)|uv venv|python\S* -m venv) | --(?:write|fix)\b/;
const WRITE_LAST = words("cp install rsync scp copy xcopy copy-item");
/** The options that name where a program writes or works: anyone's, and then each one's own. */
const ANY_OUTPUT =
  /^(?:-o|--out(?:put)?(?:-?(?:[dD]ir|[fF]ile))?|--(?:prefix|target|cwd|chdir)|-[oO]ut[fF]ile|-[dD]estination)$/;
const OUTPUT_OPTION = new Map([
  [
    "curl",
    /^(?:-[#\daBfgGiIjJklLnNOpqRsSvZ]*[ocD]|--(?:dump-header|cookie-jar|trace(?:-ascii)?|stderr))$/,
  ],
  [
    "wget",
    /^(?:-[a-zN]*[OP]|-[qcv]*[oa]|--(?:append-output|save-cookies)|--output-document|--directory-prefix)$/,
  ],
  ["tar", /^(?:-[a-zJ]*C|--directory|-?[a-zA-Z]{0,4}c[a-zA-Z]{0,4}f)$/],
  ["unzip", /^-[a-z]*d$/],
  ["sort", /^-[a-zA-Z]*o$/],
  ["git", /^(?:-C|--git-dir|--work-tree)$/],
  ...["cp", "mv", "ln", "install"].map((name): [string, RegExp] => [
    name,
    /^(?:-[a-zA-Z]*t|--target-directory)$/,
  ]),
  ...["pip", "pip3"].map((name): [string, RegExp] => [name, /^(?:-[td]|--dest|--root)$/]),
  ["dd", /^of$/],
  ...["make", "env", "pnpm"].map((name): [string, RegExp] => [name, /^(?:-C|--dir(?:ectory)?)$/]),
]);
/** Their `-o` names no file. */
const NO_OUTPUT = words("grep egrep rg find ls ps ssh set test [");
const NOT_A_FILE = /^(?:\/dev\/(?:null|stdout|stderr|tty|fd\/\d+)|nul|-)$/i;

/** The place that these name is one to work in, to move work to, or to link. */
const NEVER_SCRATCH = words("git make env pnpm ln move ren move-item robocopy");

/** These write to the home folder or the system without naming a path. */
const MACHINE_WIDE = [
  /^(?:npm|pnpm|yarn|bun) (?=(?:.* )?(?:-g|--global|global)(?: |$))(?:.* )?(?:i|install|add|remove|rm|uninstall|update|upgrade) /,
  /^(?:npm|pnpm|yarn|pip3?|gh) config (?:set|delete|unset) /,
  /^(?:python\S* -m )?pip3? install (?:.* )?--(?:user|break-system-packages)\b/,
  /^(?:brew|apt|apt-get|dnf|winget|choco|scoop|pipx|cargo|go|gem|uv tool) (?:install|uninstall|upgrade)\b/,
  /^(?:crontab (?!-l$)|setx )/,
];

export function writtenBy(command: ShellCommand): ShellWord[] {
  return [...command.writes, ...givenTo(command), ...operandsWritten(command)].filter(
    ({ text }) => !NOT_A_FILE.test(text),
  );
}

/** Those of the places that a command writes which would hold only scratch, in the temporary folder. */
export function scratchAmong(written: ShellWord[], command: ShellCommand): Set<ShellWord> {
  const program = programOf(command);
  const has = (option: RegExp): boolean => command.words.some(({ text }) => option.test(text));
  const onlyRedirections =
    NEVER_SCRATCH.has(program) ||
    has(program === "mv" ? /^-(?!f$)/ : /^--(?:prefix|cwd|chdir|remove-)/);
  // Moving work there is as good as deleting it.
  const destination = program === "mv" ? command.words.at(-1) : undefined;
  const places = onlyRedirections ? command.writes : written;
  return new Set(places.filter((place) => !place.expands && place !== destination));
}

export function writesMachineWide(command: ShellCommand): boolean {
  const phrase = phraseOf(command);
  return MACHINE_WIDE.some((pattern) => pattern.test(phrase));
}

function givenTo(command: ShellCommand): ShellWord[] {
  const program = programOf(command);
  if (NO_OUTPUT.has(program)) return [];
  const own = OUTPUT_OPTION.get(program);
  const rest = command.words.slice(1);
  const archives =
    program === "tar" && rest.some(({ text }) => /^(?:-[a-zA-Z]*c|--create)/.test(text));
  const names = (text: string): boolean =>
    (ANY_OUTPUT.test(text) && program !== "unzip") ||
    own?.test(text) === true ||
    (archives && /^(?:-[a-zJ]*f|--file)$/.test(text));
  return rest.flatMap((word, index) => {
    if (names(word.text)) return rest.slice(index + 1, index + 2);
    const [name = ""] = word.text.split("=", 1);
    // A shell leaves the `~` of `-o~/a` as it is, but some programs take it for the home folder.
    const text = names(name)
      ? word.text.slice(name.length + 1)
      : attachedValues(word.text).find(({ option }) => names(option))?.value;
    return text === undefined ? [] : [{ ...word, text }];
  });
}

function operandsWritten(command: ShellCommand): ShellWord[] {
  const program = programOf(command);
  const rest = command.words.slice(1);
  const operandsNotAfter = (option?: RegExp): ShellWord[] =>
    rest.filter(({ text }, at) => /^[^-]/.test(text) && !option?.test(rest[at - 1]?.text ?? ""));
  const operands = operandsNotAfter();
  if (WRITE_ALL.has(program) || REMOVERS.has(program) || WRITES_ALL.test(phraseOf(command))) {
    return operands;
  }
  if (program === "zip") return operands.slice(0, 1);
  // The last one may be an option's value.
  if (WRITE_LAST.has(program)) return [...operands.slice(-1), ...operandsNotAfter(/^--/).slice(-1)];
  const inPlace =
    /^(?:sed|perl)$/.test(program) && rest.some(({ text }) => /^-\w*i|^--in-p/.test(text));
  if (!inPlace) return [];
  const files = operandsNotAfter(/^-\w*e$/);
  return files.length < operands.length ? files : operands.slice(1);
}
