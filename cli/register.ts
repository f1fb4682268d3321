import * as z from "zod";
import { SLASH_COMMANDS } from "../worker/discord/inbound/slash-commands.ts";
import { inviteLink } from "../worker/discord/api/permissions.ts";
import { ERROR } from "../worker/discord/api/rest.ts";
import { readSettings, Settings } from "../worker/settings.ts";
import { describeFailure, discordFromHere } from "./discord.ts";
import { ourDotEnv } from "./dot-env.ts";
import type { CliOptions } from "./usage.ts";

const Needed = Settings.pick({
  DISCORD_BOT_TOKEN: true,
  DISCORD_APPLICATION_ID: true,
  DISCORD_GUILD_ID: true,
  DISCORD_API_BASE: true,
});
type Needed = z.infer<typeof Needed>;

export async function registerCommand({ dist }: CliOptions): Promise<void> {
  const settings = readSettings(Needed, ourDotEnv(dist), process.env);
  if (!settings.ok)
    throw new Error(
      `${settings.problem} Settings come from the environment, or from a .env that is in the checkout or supplies the token.`,
    );
  await register(settings.value);
  console.log(`Registered ${SLASH_COMMANDS.map(({ name }) => `/${name}`).join(", ")}.`);
}

/** Guild commands, because they appear at once and only in the relay's own server. */
export async function register(settings: Needed, rest = discordFromHere(settings)): Promise<void> {
  const { DISCORD_APPLICATION_ID: application, DISCORD_GUILD_ID: guild } = settings;
  const result = await rest({
    method: "PUT",
    path: `/applications/${application}/guilds/${guild}/commands`,
    json: SLASH_COMMANDS,
    reply: z.array(z.unknown()),
  });
  if (result.kind === "ok") return;
  if (result.kind !== "refused" || result.status === 401) throw new Error(describeFailure(result));
  throw new Error(
    result.code === ERROR.missingAccess
      ? `The bot is not in that server. Check DISCORD_GUILD_ID, or invite it: ${inviteLink(settings)}`
      : `${describeFailure(result)} Check DISCORD_APPLICATION_ID and DISCORD_GUILD_ID.`,
  );
}
