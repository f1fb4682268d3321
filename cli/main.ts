#!/usr/bin/env node
import { parseArgs } from "node:util";
import { resolveStateHome } from "../bridge/state/home.ts";
import { messageOf } from "../protocol/parse.ts";
import { VERSION } from "../protocol/version.ts";

const HELP = `Gravity Relay ${VERSION}: answer your coding agent's prompts from Discord.

  gravity-relay demo               Try it on this machine, with no account
  gravity-relay setup              Deploy or upgrade the relay, and pair this machine
      --dry-run                      Show the plan, and change nothing
      --guild <id>, --owners <ids>   The Discord server, and who may answer
      --account <id>                 The Cloudflare account
      --worker <name>, --url <url>   The Worker's name, and its address if not on workers.dev
      --take-over                    Take an application or Worker that is in other use
      --no-pair                      Leave this machine unpaired. Otherwise pair's flags apply
  gravity-relay pair <link>        Pair this machine, with the link from /pair in Discord
      --yes                          Do not ask first
      --name <name>                  The name that cards show (default: the host name)
      --editor <command>             Install the extension in this editor
      --no-extension                 Do not offer the extension
  gravity-relay connect [folder]   Enable the folder and relay it (with none: every enabled folder)
  gravity-relay disable [folder]   Stop relaying the folder (default: this one)
  gravity-relay hooks install|remove [agent...]
                                   Relay the sessions that you start in a terminal, or stop
                                   (default: every agent on the PATH)
  gravity-relay hooks which <tmux session> [agent]
                                   Say which agent it belongs to, and how that is known
  gravity-relay hook <agent>       What an agent's hooks run
  gravity-relay doctor [folder]    Try each link from the agent to Discord, and name what is broken
      --report                       Also write a file to share, with none of your content
  gravity-relay agents             List the terminal agents, and which are installed
      --json                         For a program to read
  gravity-relay agents enable|disable <agent>
                                   Accept, or take back, the warning on an agent that has one
  gravity-relay restore [folder]   Take the observer out of your editors, even one that will not start
  gravity-relay uninstall          Remove all that we put on this machine, and revoke its token
      --yes, --force                 Do not ask first; delete the state even if a step fails
  gravity-relay register           Register the slash commands with Discord

  --home <folder>                  Where this machine's state is kept
                                   (default: $GRAVITY_RELAY_HOME, else ~/.gravity-relay)
  --help, --version`;

class UsageError extends Error {}

const OPTIONS = {
  home: { type: "string" },
  json: { type: "boolean" },
  name: { type: "string" },
  editor: { type: "string" },
  "no-extension": { type: "boolean" },
  force: { type: "boolean" },
  report: { type: "boolean" },
  yes: { type: "boolean", short: "y" },
  help: { type: "boolean", short: "h" },
  version: { type: "boolean", short: "v" },
} as const;

const SETUP_OPTIONS = {
  "dry-run": { type: "boolean" },
  guild: { type: "string" },
  owners: { type: "string" },
  account: { type: "string" },
  worker: { type: "string" },
  url: { type: "string" },
  "take-over": { type: "boolean" },
  "no-pair": { type: "boolean" },
} as const;

async function main(): Promise<number> {
  const { values, positionals } = parseArgs({
    options: { ...OPTIONS, ...SETUP_OPTIONS },
    allowPositionals: true,
  });
  const [command, ...rest] = positionals;
  if (values.version || values.help || command === undefined) {
    console.log(values.version ? VERSION : HELP);
    return 0;
  }
  // Above all, no other command may take --dry-run and then act.
  const stray = Object.keys(values).find((name) => name in SETUP_OPTIONS);
  if (stray && command !== "setup") throw new UsageError(`Only setup takes --${stray}.`);
  refuseLostFlags(command);
  const home = resolveStateHome(values.home);
  const atMost = (count: number): string | undefined => {
    if (rest.length > count) throw new UsageError(`Too many arguments. Quote a path with spaces.`);
    if (rest[0]?.trim() === "") throw new UsageError("The folder's name is blank.");
    return rest[0];
  };
  const machine = {
    home,
    dist: import.meta.dirname,
    yes: values.yes ?? false,
    name: values.name,
    editor: values["no-extension"] ? (false as const) : values.editor,
  };

  // Loaded on demand, so that no command pays for the demo.
  switch (command) {
    case "demo":
      atMost(0);
      return (await import("./demo.ts")).demoCommand(import.meta.dirname);
    case "setup":
      if (rest.length > 0) throw new UsageError("Setup takes no argument: it asks for the token.");
      return (await import("./setup/index.ts")).setupCommand(machine, values);
    case "register":
      atMost(0);
      return (await import("./register.ts")).registerCommand(machine.dist);
    case "pair":
      return (await import("./pair.ts")).pairCommand(rest.join(" "), machine);
    case "connect":
      return (await import("./connect.ts")).connectCommand(home, atMost(1));
    case "disable":
      return (await import("./disable.ts")).disableCommand(home, atMost(1));
    case "hooks": {
      const [verb = "", ...words] = rest;
      const { HOOKS_VERBS, hooksCommand } = await import("./hooks.ts");
      if (!HOOKS_VERBS.includes(verb))
        throw new UsageError(`Follow "hooks" with one of: ${HOOKS_VERBS.join(", ")}.`);
      return hooksCommand(verb, words, machine);
    }
    // `bin.ts` takes the usual form of this, without loading the rest.
    case "hook":
      await (await import("./hook.ts")).runHook(() => home, rest[0], rest[1]);
      return 0;
    case "doctor": {
      const options = { home, folder: atMost(1), report: values.report ?? false };
      return (await import("./doctor.ts")).doctorCommand(options);
    }
    case "agents": {
      const { listAgents, optIn } = await import("./agents.ts");
      const [verb, agent, ...more] = rest;
      if (verb === undefined) return listAgents(home, values.json ?? false);
      if ((verb !== "enable" && verb !== "disable") || agent === undefined || more.length > 0) {
        throw new UsageError("After `agents` comes nothing, or enable or disable and one agent.");
      }
      return optIn(home, agent, { enabled: verb === "enable", yes: values.yes ?? false });
    }
    case "restore":
      return (await import("./restore.ts")).restoreCommand(home, atMost(1));
    case "uninstall": {
      atMost(0);
      const options = { ...machine, force: values.force ?? false };
      return (await import("./uninstall.ts")).uninstallCommand(options);
    }
    default:
      throw new UsageError(`There is no command "${command}".`);
  }
}

/** In `npm run setup --worker=b`, npm keeps the flag, and setup would go ahead without it. */
function refuseLostFlags(command: string): void {
  if (process.env.npm_lifecycle_event !== command) return;
  const lost = [...Object.keys(SETUP_OPTIONS), "no-extension"]
    // Setup honours a kept --dry-run, and an .npmrc can have a `url` of its own.
    .filter((name) => name !== "url" && !(command === "setup" && name === "dry-run"))
    .find((name) => `npm_config_${name.replace(/^no-/, "").replace("-", "_")}` in process.env);
  if (lost === undefined) return;
  throw new UsageError(
    `npm kept --${lost} for itself. Flags go after two dashes, in quotes for PowerShell: npm run ${command} "--" --${lost}`,
  );
}

function report(error: unknown): number {
  const badOption = error instanceof TypeError && "code" in error;
  const usage =
    error instanceof UsageError || (badOption && String(error.code).startsWith("ERR_PARSE_ARGS"));
  console.error(`${messageOf(error)}${usage ? "\nSee gravity-relay --help." : ""}`);
  return usage ? 2 : 1;
}

const code = await main().catch(report);
// The demo's servers would otherwise keep the process alive. The write waits for earlier output.
process.stdout.write("", () => process.exit(code));
