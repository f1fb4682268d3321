import type { CommandView } from "../contract.ts";

/** Text after a command's name goes into its first option, with or without "option:" before it. */
function prefilled(command: CommandView, typed: string): CommandView[] {
  const [first, ...others] = command.fields;
  if (!first || !typed.toLowerCase().startsWith(`${command.name} `)) return [];
  const rest = typed.slice(command.name.length).trim();
  const label = `${first.name}:`;
  const initial = rest.startsWith(label) ? rest.slice(label.length).trim() : rest;
  return [{ ...command, fields: [{ ...first, initial }, ...others] }];
}

/** The commands that the composer's text could mean, best first. None means a plain message. */
export function matchCommands(commands: readonly CommandView[], text: string): CommandView[] {
  if (!text.startsWith("/")) return [];
  const typed = text.slice(1).trim();
  const part = typed.toLowerCase();
  const byName = commands
    .filter(({ name }) => name.includes(part))
    .toSorted(
      (a, b) => a.name.indexOf(part) - b.name.indexOf(part) || a.name.localeCompare(b.name),
    );
  return [...byName, ...commands.flatMap((command) => prefilled(command, typed))];
}
