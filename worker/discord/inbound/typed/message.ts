import * as z from "zod";
import type { Recording } from "../../../core/voice/voice-notes.ts";
import { Attachment } from "../../api/attachment.ts";
import { Identified } from "../../api/rest.ts";
import type { Names } from "./names.ts";

const User = z.object({ id: z.string(), username: z.string(), bot: z.boolean().default(false) });

const Embed = z.object({
  title: z.string().nullish(),
  url: z.string().nullish(),
  description: z.string().nullish(),
  fields: z.array(z.object({ name: z.string(), value: z.string() })).default([]),
});

/** What a forward keeps of a message. It has no author. */
const MessageBody = z.object({
  content: z.string().default(""),
  attachments: z.array(Attachment).default([]),
  embeds: z.array(Embed).catch([]),
  mentions: z.array(User).default([]),
  sticker_items: z.array(z.unknown()).default([]),
});
export type MessageBody = z.infer<typeof MessageBody>;

const Authored = MessageBody.extend({
  ...Identified.shape,
  author: User,
  message_snapshots: z.array(z.object({ message: MessageBody })).default([]),
});

export const TypedMessage = Authored.extend({
  channel_id: z.string(),
  type: z.int(),
  flags: z.int().default(0),
  poll: z.unknown().optional(),
  /** What a reply replies to. Null once that has been deleted. */
  referenced_message: Authored.nullish().catch(undefined),
});
export type TypedMessage = z.infer<typeof TypedMessage>;

/** Newest first. One message in a shape that we do not know must not hold up those behind it. */
export const MessagePage = z.array(z.union([TypedMessage, Identified]));
export const PAGE_SIZE = 100;

/** A person's message, as the `MessageSource` delivers it to its project. */
export interface InboundMessage {
  message: TypedMessage;
  /** Unset in the channel itself. */
  thread: string | undefined;
  /** The author's roles. Unset if Discord would not say. */
  roles: string[] | undefined;
  names: Names;
  polled: boolean;
  /** False if it may have been edited or deleted since, as when the Gateway replays it. */
  current: boolean;
}

/** `changed` names the messages that were edited or deleted. `explained` is as in the result. */
export type Delivery = [page: InboundMessage[], changed: string[], explained: boolean];

/** What a project answers when it has taken a page of messages. */
export interface InboundResult {
  /** Someone who may act has typed, and may type again. */
  active: boolean;
  /** The missing Message Content intent has been explained. */
  explained: boolean;
}

/** Plain messages, which include forwards, and replies. The other types are Discord's own notices. */
const WRITTEN_TYPES = [0, 19];

export function isFromPerson({ type, author }: TypedMessage): boolean {
  return WRITTEN_TYPES.includes(type) && !author.bot;
}

/** Without the Message Content intent, Discord gives a message with nothing in it. */
export function isWithheld(message: TypedMessage): boolean {
  const bodies = [message, ...message.message_snapshots.map((snapshot) => snapshot.message)];
  const parts = bodies.flatMap((it) => [it.content, it.attachments, it.embeds, it.sticker_items]);
  return !message.poll && parts.every((part) => part.length === 0);
}

const IS_VOICE_MESSAGE = 1 << 13;

/** Undefined unless it is a voice message. An audio file that was uploaded is a file like any other. */
export function recordingIn({ flags, attachments: [file] }: TypedMessage): Recording | undefined {
  return flags & IS_VOICE_MESSAGE && file?.audio ? { url: file.url, ...file.audio } : undefined;
}
