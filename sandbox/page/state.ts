import type { Discord, MessageSnapshot } from "../discord/index.ts";
import type { Control } from "../discord/schemas/components.ts";
import type { Embed } from "../discord/schemas/message.ts";
import type { ChannelView, ControlView, MessageView, PageState } from "./contract.ts";
import { commandViews } from "./fields.ts";

/** The whole state is sent on every change, so only recent history goes into it. */
const MESSAGES_PER_CHANNEL = 200;

function controlView(control: Control): ControlView {
  const disabled = control.disabled ?? false;
  if (control.type === 2) {
    const { label = "", style } = control;
    if (control.style === 5) return { kind: "link", label, url: control.url };
    const emoji = control.emoji?.name;
    return { kind: "button", customId: control.custom_id, label, emoji, style, disabled };
  }
  return {
    kind: "menu",
    customId: control.custom_id,
    placeholder: control.placeholder ?? "Make a selection",
    choices: (control.type === 3 ? control.options : []).map((option) => ({
      label: option.label,
      value: option.value,
      description: option.description,
      chosen: option.default ?? false,
    })),
    min: control.min_values ?? 1,
    max: control.max_values ?? 1,
    disabled,
  };
}

function embedMarkdown({ author, title, description, fields = [], footer }: Embed): string {
  return [
    author && `-# ${author.name}`,
    title && `**${title}**`,
    description,
    ...fields.map(({ name, value }) => `**${name}**\n${value}`),
    footer && `-# ${footer.text}`,
  ]
    .filter(Boolean)
    .join("\n");
}

function messageView(message: MessageSnapshot, ownerId: string): MessageView {
  return {
    id: message.id,
    channelId: message.channelId,
    content: message.content,
    embeds: message.embeds.map(embedMarkdown),
    rows: message.components.map((row) => row.components.map(controlView)),
    files: message.files.map(({ name, text }) => ({ name, bytes: Buffer.byteLength(text) })),
    createdAt: message.createdAt,
    edited: message.editCount > 0,
    ephemeral: message.ephemeral,
    loading: message.loading,
    pingsYou: message.pinged.some((id) => id === ownerId || id === "everyone"),
    command: message.invokedBy?.command,
  };
}

function channelViews(discord: Discord): ChannelView[] {
  return [...discord.channels(), ...discord.threads()]
    .filter(({ id }) => discord.canView(discord.owner.id, id))
    .map((channel) => ({
      id: channel.id,
      name: channel.name,
      isPrivate: !discord.canView(discord.stranger.id, channel.id),
      ...(channel.kind === "text"
        ? { topic: channel.topic ?? undefined, archived: false }
        : { parentId: channel.parentId, archived: channel.archived }),
    }));
}

export function ownersMessages(discord: Discord): MessageSnapshot[] {
  const { id } = discord.owner;
  return discord
    .messages()
    .filter((message) => discord.canView(id, message.channelId))
    .filter((message) => !message.ephemeral || message.invokedBy?.userId === id);
}

/** The server as its owner sees it. */
export function readState(discord: Discord): PageState {
  const { owner, stranger, botUserId } = discord;
  const bot = "Gravity Relay";
  const channels = channelViews(discord);
  const all = ownersMessages(discord);
  const recent = new Set(
    channels.flatMap(({ id }) =>
      all.filter(({ channelId }) => channelId === id).slice(-MESSAGES_PER_CHANNEL),
    ),
  );
  return {
    you: owner.username,
    bot,
    userNames: { [owner.id]: owner.username, [stranger.id]: stranger.username, [botUserId]: bot },
    channels,
    messages: all.filter((it) => recent.has(it)).map((it) => messageView(it, owner.id)),
    commands: commandViews(discord.commands()),
  };
}
