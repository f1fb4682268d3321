import type { Channel, Message, User, World } from "./world.ts";

const LOADING_FLAG = 128;
const HAS_THREAD_FLAG = 32;

function iso(time: number): string {
  return new Date(time).toISOString();
}

export function userJson(world: World, user: User): object {
  const bot = user.id === world.bot.id ? true : undefined;
  return { ...user, global_name: null, discriminator: "0", avatar: null, public_flags: 0, bot };
}

export function channelJson(world: World, channel: Channel): object {
  const common = {
    id: channel.id,
    guild_id: world.guildId,
    name: channel.name,
    flags: 0,
    last_message_id: channel.lastMessageId ?? null,
    rate_limit_per_user: 0,
  };
  if (channel.kind === "text") {
    return {
      ...common,
      type: 0,
      parent_id: null,
      position: 0,
      nsfw: false,
      topic: channel.topic,
      permission_overwrites: channel.overwrites,
    };
  }
  return {
    ...common,
    type: 11,
    parent_id: channel.parentId,
    owner_id: world.bot.id,
    thread_metadata: {
      archived: channel.archived,
      locked: channel.locked,
      auto_archive_duration: channel.archiveMinutes,
      archive_timestamp: iso(world.now()),
    },
  };
}

export function messageJson(world: World, message: Message): object {
  const { id, channelId, replyTo } = message;
  const thread = world.channels.get(id);
  return {
    id,
    type: message.invokedBy?.command ? 20 : replyTo ? 19 : 0,
    channel_id: channelId,
    author: userJson(world, world.bot),
    content: message.content,
    timestamp: iso(message.createdAt),
    edited_timestamp: message.editedAt === undefined ? null : iso(message.editedAt),
    flags: message.flags | (message.loading ? LOADING_FLAG : 0) | (thread ? HAS_THREAD_FLAG : 0),
    embeds: message.embeds,
    components: message.components,
    attachments: message.files.map((file) => {
      const url = `https://cdn.sandbox.invalid/${channelId}/${file.id}/${encodeURIComponent(file.name)}`;
      const size = Buffer.byteLength(file.text);
      return { id: file.id, filename: file.name, size, url, proxy_url: url };
    }),
    mentions: [world.owner, world.stranger]
      .filter((user) => message.pinged.includes(user.id))
      .map((user) => userJson(world, user)),
    mention_roles: [],
    mention_everyone: message.pinged.includes("everyone"),
    pinned: false,
    tts: false,
    thread: thread && channelJson(world, thread),
    message_reference: replyTo && { type: 0, message_id: replyTo, channel_id: channelId },
    webhook_id: message.invokedBy && world.applicationId,
  };
}
