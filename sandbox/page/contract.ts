// What the page's server and its browser code say to each other. Runs on both sides.
import * as z from "zod";

const choice = z.object({ label: z.string(), value: z.string() });

const button = z.object({
  kind: z.literal("button"),
  customId: z.string(),
  label: z.string(),
  emoji: z.string().optional(),
  style: z.number(),
  disabled: z.boolean(),
});

const menu = z.object({
  kind: z.literal("menu"),
  customId: z.string(),
  placeholder: z.string(),
  choices: z.array(choice.extend({ description: z.string().optional(), chosen: z.boolean() })),
  min: z.number(),
  max: z.number(),
  disabled: z.boolean(),
});

const link = z.object({ kind: z.literal("link"), label: z.string(), url: z.string() });
const control = z.discriminatedUnion("kind", [button, menu, link]);

const message = z.object({
  id: z.string(),
  channelId: z.string(),
  content: z.string(),
  /** Each embed as markdown. */
  embeds: z.array(z.string()),
  rows: z.array(z.array(control)),
  files: z.array(z.object({ name: z.string(), bytes: z.number() })),
  createdAt: z.number(),
  edited: z.boolean(),
  ephemeral: z.boolean(),
  loading: z.boolean(),
  pingsYou: z.boolean(),
  command: z.string().optional(),
});

const channel = z.object({
  id: z.string(),
  name: z.string(),
  topic: z.string().optional(),
  /** Set on threads. */
  parentId: z.string().optional(),
  isPrivate: z.boolean(),
  archived: z.boolean(),
});

/** A command's option or a form's input. */
const field = z.object({
  name: z.string(),
  label: z.string(),
  hint: z.string().optional(),
  kind: z.enum(["line", "paragraph", "number", "boolean", "choice"]),
  required: z.boolean(),
  choices: z.array(choice),
  initial: z.string().optional(),
  placeholder: z.string().optional(),
  minLength: z.number().optional(),
  maxLength: z.number().optional(),
});

/** One per runnable command, so that "rules add" and "rules list" are two. */
const command = z.object({ name: z.string(), description: z.string(), fields: z.array(field) });

export const pageState = z.object({
  you: z.string(),
  bot: z.string(),
  userNames: z.record(z.string(), z.string()),
  channels: z.array(channel),
  messages: z.array(message),
  commands: z.array(command),
});

const values = z.record(z.string(), z.string());
const target = { messageId: z.string(), customId: z.string() };

export const pageAction = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("click"), ...target }),
  z.object({ kind: z.literal("select"), ...target, values: z.array(z.string()) }),
  z.object({ kind: z.literal("command"), channelId: z.string(), name: z.string(), values }),
  z.object({ kind: z.literal("submit"), formId: z.string(), values }),
]);

const form = z.object({
  id: z.string(),
  title: z.string(),
  /** A string is markdown that stands between the inputs. */
  parts: z.array(z.union([z.string(), field])),
});

export const actionOutcome = z.object({ failure: z.string().optional(), form: form.optional() });

export type PageState = z.output<typeof pageState>;
export type PageAction = z.output<typeof pageAction>;
export type ActionOutcome = z.output<typeof actionOutcome>;
export type ChannelView = z.output<typeof channel>;
export type MessageView = z.output<typeof message>;
export type ControlView = z.output<typeof control>;
export type MenuView = z.output<typeof menu>;
export type CommandView = z.output<typeof command>;
export type FieldView = z.output<typeof field>;
export type FormView = z.output<typeof form>;
