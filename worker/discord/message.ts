import type { RESTPatchAPIChannelMessageJSONBody } from "discord-api-types/v10";
import * as z from "zod";

export const FLAG = { noPreviews: 4, ephemeral: 64, silent: 4096 } as const;
export const STYLE = { primary: 1, secondary: 2, success: 3, danger: 4 } as const;

const Button = z.object({ label: z.string(), style: z.enum(STYLE), customId: z.string() });
export type Button = z.infer<typeof Button>;

/** What a message in the outbox should say. */
export const Message = z.object({
  text: z.string(),
  /** Sent instead, without buttons or file, if Discord refuses `text`. It holds no agent text. */
  fallback: z.string(),
  footer: z.string().optional(),
  ping: z.array(z.string()),
  buttons: z.array(Button),
  file: z.object({ name: z.string(), text: z.string() }).optional(),
});
export type Message = z.infer<typeof Message>;

export interface Payload {
  json: object;
  file?: Message["file"];
}

export function contentOf({ text, footer }: Message): string {
  return footer === undefined ? text : `${text}\n-# ${footer}`;
}

export function fallbackOf({ fallback, ping }: Message): Message {
  return { text: fallback, fallback, ping, buttons: [] };
}

export function editPayload(message: Message): Payload {
  const { ping, buttons, file } = message;
  const row = buttons.map(({ label, style, customId }) => ({
    type: 2,
    label,
    style,
    custom_id: customId,
  }));
  const json = {
    content: contentOf(message),
    components: row.length > 0 ? [{ type: 1, components: row }] : [],
    // An edit inherits neither of these, so both go with every write.
    allowed_mentions: { parse: [], users: ping },
    attachments: file ? [{ id: "0", filename: file.name }] : [],
    flags: FLAG.noPreviews,
  } satisfies RESTPatchAPIChannelMessageJSONBody;
  return { json, file };
}

export function createPayload(message: Message, nonce: string): Payload {
  const { json, file } = editPayload(message);
  const flags = FLAG.noPreviews | (message.ping.length > 0 ? 0 : FLAG.silent);
  return { json: { ...json, flags, nonce, enforce_nonce: true }, file };
}
