import { Refusal } from "./errors.ts";
import type { Channel, World } from "./world.ts";

const BITS = {
  MANAGE_CHANNELS: 4n,
  VIEW_CHANNEL: 10n,
  SEND_MESSAGES: 11n,
  MANAGE_MESSAGES: 13n,
  EMBED_LINKS: 14n,
  ATTACH_FILES: 15n,
  READ_MESSAGE_HISTORY: 16n,
  MANAGE_ROLES: 28n,
  MANAGE_THREADS: 34n,
  CREATE_PUBLIC_THREADS: 35n,
  SEND_MESSAGES_IN_THREADS: 38n,
};

export type Permission = keyof typeof BITS;

export function bit(name: Permission): bigint {
  return 1n << BITS[name];
}

const MEMBER_PERMISSIONS =
  bit("VIEW_CHANNEL") |
  bit("SEND_MESSAGES") |
  bit("READ_MESSAGE_HISTORY") |
  bit("SEND_MESSAGES_IN_THREADS");

/**
 * Nobody is an administrator here, not even the owner. An administrator sees every channel, which
 * would hide a forgotten overwrite.
 */
export function permissionsIn(world: World, userId: string, channel?: Channel): bigint {
  let held = userId === world.bot.id ? world.botPermissions : MEMBER_PERMISSIONS;
  const source = channel?.kind === "thread" ? world.channels.get(channel.parentId) : channel;
  if (source?.kind !== "text") return held;
  const roles = source.overwrites.filter(
    ({ type, id }) => type === 0 && world.roles.get(userId)?.includes(id),
  );
  const merged = (side: "allow" | "deny"): bigint =>
    roles.reduce((bits, role) => bits | BigInt(role[side]), 0n);
  const layers = [
    source.overwrites.find(({ type, id }) => type === 0 && id === world.guildId),
    { allow: merged("allow"), deny: merged("deny") },
    source.overwrites.find(({ type, id }) => type === 1 && id === userId),
  ];
  for (const layer of layers) if (layer) held = (held & ~BigInt(layer.deny)) | BigInt(layer.allow);
  return held & bit("VIEW_CHANNEL") ? held : 0n;
}

export function can(world: World, userId: string, name: Permission, channel?: Channel): boolean {
  return (permissionsIn(world, userId, channel) & bit(name)) !== 0n;
}

export function demand(world: World, name: Permission, channel?: Channel): void {
  if (!can(world, world.bot.id, name, channel)) throw new Refusal("missingPermission");
}

/** The channel or thread, provided that the bot can see it. */
export function visibleChannel(world: World, id: string): Channel {
  const channel = world.channels.get(id);
  if (!channel) throw new Refusal("unknownChannel");
  if (!can(world, world.bot.id, "VIEW_CHANNEL", channel)) throw new Refusal("missingAccess");
  return channel;
}

export function refuseIfLocked(world: World, channel: Channel): void {
  if (channel.kind !== "thread" || !channel.locked) return;
  if (!can(world, world.bot.id, "MANAGE_THREADS", channel)) throw new Refusal("threadLocked");
}
