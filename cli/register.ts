import { existsSync, readFileSync } from "node:fs";
import { parseEnv } from "node:util";
import * as z from "zod";
import { COMMANDS } from "../worker/discord/commands.ts";
import { inviteLink } from "../worker/discord/permissions.ts";
import { discordRest, ERROR, type Failure } from "../worker/discord/rest.ts";
import { readSettings, Settings } from "../worker/settings.ts";

const Needed = Settings.pick({
  DISCORD_BOT_TOKEN: true,
  DISCORD_APPLICATION_ID: true,
  DISCORD_GUILD_ID: true,
  DISCORD_API_BASE: true,
});
type Needed = z.infer<typeof Needed>;

export async function registerCommand(): Promise<number> {
  const settings = readSettings(Needed, readDotEnv(".env"), process.env);
  if (!settings.ok)
    throw new Error(`${settings.problem} Settings come from the environment or .env.`);
  await register(settings.value);
  console.log(`Registered ${COMMANDS.map(({ name }) => `/${name}`).join(", ")}.`);
  return 0;
}

/** Guild commands, because they appear at once and only in the relay's own server. */
export async function register(settings: Needed): Promise<void> {
  const { DISCORD_APPLICATION_ID: application, DISCORD_GUILD_ID: guild } = settings;
  const result = await discordRest(settings)({
    method: "PUT",
    path: `/applications/${application}/guilds/${guild}/commands`,
    json: COMMANDS,
    reply: z.array(z.unknown()),
  });
  if (result.kind !== "ok") throw new Error(explain(result, settings));
}

function explain(failure: Failure, settings: Needed): string {
  if (failure.kind === "unknown") return `${failure.message} at ${settings.DISCORD_API_BASE}.`;
  if (failure.kind === "limited") {
    return `Discord asks for a pause. Try again in ${Math.ceil(failure.waitMs / 1000)} s.`;
  }
  if (failure.status === 401) return "Discord refused DISCORD_BOT_TOKEN.";
  if (failure.code === ERROR.missingAccess) {
    return `The bot is not in that server. Check DISCORD_GUILD_ID, or invite it: ${inviteLink(settings)}`;
  }
  return `Discord said "${failure.message}". Check DISCORD_APPLICATION_ID and DISCORD_GUILD_ID.`;
}

/** Windows editors and shells add a byte order mark, or write UTF-16. */
function readDotEnv(file: string): object {
  if (!existsSync(file)) return {};
  const bytes = readFileSync(file);
  const encoding = bytes[0] === 0xff ? "utf-16le" : bytes[0] === 0xfe ? "utf-16be" : "utf-8";
  const lines = new TextDecoder(encoding).decode(bytes).split(/\r\n?|\n/);
  // A line at a time, because Node's parser lets a stray line swallow the next one.
  return Object.assign({}, ...lines.map((line) => parseEnv(line.trim())));
}
