// Whether Gemini CLI's own settings deny any command. We do not work out which: a person decides.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import * as jsonc from "jsonc-parser";
import * as z from "zod";
import { orUndefined } from "../../../../protocol/parse.ts";
import { settingsText } from "../sessions/files.ts";

const SYSTEM: Partial<Record<NodeJS.Platform, string>> = {
  darwin: "/Library/Application Support/GeminiCli",
  win32: "C:\\ProgramData\\gemini-cli",
};

const names = z.array(z.string()).catch([]);
const Settings = z.object({
  policyPaths: names,
  adminPolicyPaths: names,
  tools: z.object({ core: names, exclude: names }).catch({ core: [], exclude: [] }),
});

const DENIAL = /\bdecision\s*=\s*["']deny["']/;
const OF_COMMANDS = /run_shell_command|ShellTool|commandPrefix|commandRegex|["']\*["']/;

export function deniesCommands(userFolder: string, folder: string): boolean {
  const owners = [SYSTEM[process.platform] ?? "/etc/gemini-cli", userFolder];
  return (
    [...owners, join(folder, ".gemini")].some((it) => settingsDeny(join(it, "settings.json"))) ||
    owners.some((it) => policiesDeny(join(it, "policies")))
  );
}

/** Policies that are kept elsewhere are taken to deny something. */
function settingsDeny(file: string): boolean {
  const settings = Settings.safeParse(jsonc.parse(settingsText(file))).data;
  if (!settings) return false;
  const { policyPaths, adminPolicyPaths, tools } = settings;
  const narrowed = [...tools.core, ...tools.exclude].some(
    (it) => OF_COMMANDS.test(it) && it.includes("("),
  );
  return narrowed || policyPaths.length + adminPolicyPaths.length > 0;
}

function policiesDeny(folder: string): boolean {
  return (orUndefined(() => readdirSync(folder)) ?? [])
    .filter((name) => name.endsWith(".toml"))
    .flatMap((name) => settingsText(join(folder, name)).split(/^[ \t]*\[\[/m))
    .some((rule) => DENIAL.test(rule) && OF_COMMANDS.test(rule));
}
