import { randomBytes } from "node:crypto";
import type { PairPreview } from "../../protocol/routes.ts";
import type { Guild } from "../../worker/routes/application.ts";
import { Settings } from "../../worker/settings.ts";
import type { Bot } from "./bot.ts";
import type { Given } from "./inputs.ts";

export interface Situation {
  given: Given;
  bot: Pick<Bot, "application" | "credentials" | "owner">;
  /** The bot's servers that may be chosen. */
  guilds: Guild[];
  /** The names of the Worker's secrets. Their values cannot be read back. */
  stored: Set<string>;
  /** What the relay says of itself, if it works and has this bot token. */
  current: PairPreview | undefined;
  /** The stored settings are another application's. */
  replacing: boolean;
  pickGuild: () => Promise<Guild>;
}

/** What to write. Whatever is left out stays as the Worker has it. */
export async function secretsFor(
  situation: Situation,
): Promise<Partial<Record<keyof Settings, string>>> {
  const { given, bot, guilds, stored, current, replacing, pickGuild } = situation;
  const keeps = (name: keyof Settings): boolean => stored.has(name) && !replacing;
  // With a new token the old server cannot be learnt, and asking again could move the relay.
  const keepsGuild = current
    ? guilds.some(({ id }) => id === current.guild.id)
    : keeps("DISCORD_GUILD_ID") && guilds.length > 1;
  const usualBase = Settings.shape.DISCORD_API_BASE.parse(undefined);
  return {
    DISCORD_BOT_TOKEN: bot.credentials.DISCORD_BOT_TOKEN,
    DISCORD_APPLICATION_ID: bot.application.id,
    DISCORD_PUBLIC_KEY: bot.application.verify_key,
    DISCORD_GUILD_ID: keepsGuild ? undefined : (await pickGuild()).id,
    OWNER_IDS: given.OWNER_IDS?.join() ?? (keeps("OWNER_IDS") ? undefined : bot.owner.id),
    // Never replaced, whatever was given: it signs every machine's token.
    RELAY_SECRET: stored.has("RELAY_SECRET")
      ? undefined
      : (given.RELAY_SECRET ?? randomBytes(32).toString("hex")),
    TYPED_MESSAGES: given.TYPED_MESSAGES,
    DISCORD_API_BASE: given.DISCORD_API_BASE === usualBase ? undefined : given.DISCORD_API_BASE,
  };
}
