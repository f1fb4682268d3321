import type { Settings } from "../settings.ts";

/** The one check, for commands, clicks, menus, forms and typed messages. It denies by default. */
export function mayAct(
  settings: Settings,
  guild: string | undefined,
  user: string | undefined,
): user is string {
  return guild === settings.DISCORD_GUILD_ID && settings.OWNER_IDS.some((id) => id === user);
}
