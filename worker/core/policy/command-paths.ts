// The paths that a command line may read or write, for the ask and deny rules on paths.
import type { ShellCommand, ShellWord } from "../../../protocol/shell.ts";
import type { PathSpellings, Places } from "./places.ts";
import { filesReadBy } from "./programs/readers.ts";
import { isTool } from "./programs/toolchains.ts";
import { writtenBy } from "./programs/writes.ts";
import { foldersOf, namedBy } from "./risks.ts";
import { pathsIn, phraseOf, programOf, startedBy, type CommandLine } from "./shell/command-line.ts";
import { inputsOf, type CommandForm, type Part } from "./shell/parts.ts";

export interface CommandPaths {
  read: PathSpellings[];
  write: PathSpellings[];
  /** The line's commands, any of which may also reach paths that it does not name. */
  forms: CommandForm[];
}

export function commandPathsOf(
  line: CommandLine,
  parts: Part[],
  start: string,
  places: Places,
): CommandPaths {
  // A line has no parts if no rule could allow it, but auto mode still could.
  const anywhere = parts.length > 0 ? [] : (foldersOf(line, start, places) ?? [start]);
  const forms =
    parts.length > 0
      ? parts.map(({ bare }) => bare)
      : line.started.map((command) => ({ command, folders: anywhere }));
  const spell = (textsIn: (command: ShellCommand) => string[]): PathSpellings[] =>
    forms.flatMap(({ command, folders }) =>
      [...new Set(textsIn(command))].flatMap((text) =>
        folders.map((it) => ({ real: places.real(text, it), written: places.written(text, it) })),
      ),
    );
  return { read: spell(mayBeRead), write: spell(mayBeWritten), forms };
}

function mayBeWritten(command: ShellCommand): string[] {
  const moved = /^git (?:rm|mv|restore) /.test(phraseOf(command)) ? command.words.slice(2) : [];
  return textsOf([...startedBy(command).flatMap(writtenBy), ...moved]);
}

function mayBeRead(command: ShellCommand): string[] {
  const inputs = textsOf(inputsOf(command));
  const known = filesReadBy(command);
  if (known) return [...textsOf(known.paths), ...inputs];
  const named = namedBy(command).slice(1).flatMap(pathsIn);
  // In `npm test` and `git push`, a bare word is a task, even if a folder has that name.
  const takesTasks = isTool(command) || programOf(command) === "git";
  const isPath = (text: string): boolean =>
    /^[^-]/.test(text) && (!takesTasks || /[./\\]/.test(text));
  return [...named.filter(isPath), ...inputs];
}

function textsOf(words: ShellWord[]): string[] {
  return words.map(({ text }) => text);
}
