import type { CommandView } from "../contract.ts";

/** Text after "option:" goes into that option, and text before any into the first. */
function prefilled(command: CommandView, typed: string): CommandView[] {
  const [first] = command.fields;
  if (!first || !typed.toLowerCase().startsWith(`${command.name} `)) return [];
  const label = new RegExp(` (${command.fields.map(({ name }) => name).join("|")}):`);
  const parts = [first.name, ...typed.slice(command.name.length).split(label)];
  const fields = command.fields.map((field) => {
    const text = parts.findLast((_, at) => at % 2 === 1 && parts[at - 1] === field.name)?.trim();
    const choice = field.choices.find((it) => it.label === text?.replace(/^@/, ""));
    return { ...field, initial: choice?.value ?? text };
  });
  return [{ ...command, fields }];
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
