// Runs a command line through commander, and explains mistakes in it.
import { CommanderError, type Command } from "commander";
import { messageOf } from "../protocol/parse.ts";

/** What every command gets, beside its own flags. */
export interface CliOptions {
  /** The state folder. */
  home: string;
  /** The folder that holds `cli.js`, the hook and the VSIX. */
  dist: string;
  yes?: boolean;
}

/** Takes the flags and then the arguments, and gives the exit code unless that is always 0. */
type Handler<Options> = (
  options: Options,
  ...args: string[]
) => Promise<number | void> | number | void;

class UsageError extends Error {}

/** Sets the exit code: the command's own, 1 if it throws, and 2 for a usage error. */
export async function runCli(program: Command): Promise<void> {
  try {
    refuseFlagAsValue(program, process.argv.slice(2));
    await program.parseAsync();
  } catch (error) {
    const fromParser = error instanceof CommanderError;
    // Commander throws after it has printed the help or the version, too.
    if (fromParser && error.exitCode === 0) return;
    if (fromParser && error.code === "commander.help" && program.args.length === 0) {
      return program.outputHelp();
    }
    const usage = fromParser || error instanceof UsageError;
    console.error(fromParser ? explain(error, program) : messageOf(error));
    if (usage) console.error("See gravity-relay --help.");
    process.exitCode = usage ? 2 : 1;
  }
}

/** A commander action that imports its handler, and runs it. */
export function lazy<Options extends CliOptions>(
  load: () => Promise<Handler<Options>>,
): (this: Command) => Promise<void> {
  return async function () {
    refuseFlagsKeptByNpm(this);
    if (this.registeredArguments[0]?.name() === "folder" && this.args[0]?.trim() === "") {
      throw new UsageError("The folder's name is blank.");
    }
    const flags = this.optsWithGlobals<Options>();
    const home = (await import("../bridge/local.ts")).resolveStateHome(flags.home);
    const handler = await load();
    const options = { ...flags, home, dist: import.meta.dirname };
    process.exitCode = (await handler(options, ...this.args)) ?? 0;
  };
}

function explain({ code, message }: CommanderError, program: Command): string {
  const [name, verb = ""] = program.args;
  if (code === "commander.unknownOption") {
    const flag = /'([^'=]+)/.exec(message)?.[1];
    const takers = program.commands
      .filter(({ options }) => options.some(({ long }) => long === flag))
      .map((command) => command.name());
    if (takers.length === 0) return `There is no flag ${flag}.`;
    if (name?.startsWith("-")) return `${flag} goes after the command.`;
    if (takers.includes(name ?? "")) return `${flag} takes no value.`;
    return `Only ${takers.join(" and ")} ${takers.length > 1 ? "take" : "takes"} ${flag}.`;
  }
  const command = program.commands.find((it) => it.name() === name);
  if (name !== undefined && !command) return `There is no command "${name}".`;
  const verbs = command?.commands.map((it) => it.name()) ?? [];
  if (verbs.length > 0 && !verbs.includes(verb)) {
    return `Follow "${name}" with one of: ${verbs.join(", ")}.`;
  }
  if (code !== "commander.excessArguments") return `${message.replace("error:", "Error:")}.`;
  return name === "setup"
    ? "Setup takes no argument: it asks for the token."
    : "Too many arguments. Quote a path with spaces.";
}

/** Commander would read `setup --name --dry-run` as a name, and then deploy for real. */
function refuseFlagAsValue(command: Command, words: string[]): void {
  for (const { long, required } of command.options) {
    if (required && words.some((word, at) => word === long && words[at + 1]?.startsWith("-"))) {
      throw new UsageError(`${long} needs a value. For one that starts with a dash: ${long}=-…`);
    }
  }
  for (const subcommand of command.commands) refuseFlagAsValue(subcommand, words);
}

/** In `npm run setup --worker=b`, npm keeps the flag, and setup would go ahead without it. */
function refuseFlagsKeptByNpm(command: Command): void {
  const name = command.name();
  if (process.env.npm_lifecycle_event !== name) return;
  // Setup honours a kept --dry-run, and an .npmrc can have the others as settings of its own.
  const harmless = ["url", "name", "editor", ...(name === "setup" ? ["dry-run"] : [])];
  const kept = command.parent?.commands
    .find((it) => it.name() === "setup")
    ?.options.filter((option) => !harmless.includes(option.name()))
    .find((it) => `npm_config_${it.name().replace(/^no-/, "").replace("-", "_")}` in process.env);
  if (kept === undefined) return;
  throw new UsageError(
    `npm kept ${kept.long} for itself. Flags go after two dashes, in quotes for PowerShell: npm run ${name} "--" ${kept.long}`,
  );
}
