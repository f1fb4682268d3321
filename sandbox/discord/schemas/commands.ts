import * as z from "zod";
import { distinct, length, permissionBits, sum, text } from "./common.ts";

const name = text(1, 32)
  .regex(/^[-_'\p{L}\p{N}]+$/u, "Only letters, digits, -, _ and ' are allowed")
  .refine((value) => value === value.toLowerCase(), "Must be lower case");

const described = { name, description: text(1, 100) };
const argument = { ...described, required: z.boolean().optional() };

const choosable = z.discriminatedUnion("type", [
  z.strictObject({
    ...argument,
    type: z.literal(3),
    autocomplete: z.boolean().optional(),
    choices: z
      .array(z.strictObject({ name: text(1, 100), value: text(1, 100) }))
      .max(25)
      .optional(),
    min_length: z.int().min(0).max(6000).optional(),
    max_length: z.int().min(1).max(6000).optional(),
  }),
  z.strictObject({
    ...argument,
    type: z.literal([4, 10]),
    autocomplete: z.boolean().optional(),
    choices: z
      .array(z.strictObject({ name: text(1, 100), value: z.number() }))
      .max(25)
      .optional(),
    min_value: z.number().optional(),
    max_value: z.number().optional(),
  }),
]);

const parameter = z.discriminatedUnion("type", [
  choosable.refine(
    ({ autocomplete, choices }) => !(autocomplete && choices?.length),
    "autocomplete excludes choices",
  ),
  z.strictObject({ ...argument, type: z.literal([5, 6, 8, 9, 11]) }),
  z.strictObject({ ...argument, type: z.literal(7), channel_types: z.array(z.int()).optional() }),
]);

interface Sibling {
  type: number;
  name: string;
  required?: boolean | undefined;
}

function siblings<Item extends z.ZodType<Sibling>>(item: Item): z.ZodOptional<z.ZodArray<Item>> {
  return z
    .array(item)
    .max(25)
    .refine((list) => distinct(list.map((option) => option.name)), "Option names must differ")
    .refine(
      (list) => list.every((option, at) => at === 0 || !option.required || list[at - 1]?.required),
      "Required options come first",
    )
    .refine(
      (list) => new Set(list.map((option) => option.type <= 2)).size <= 1,
      "Subcommands cannot stand beside other options",
    )
    .optional();
}

const subcommand = z.strictObject({
  ...described,
  type: z.literal(1),
  options: siblings(parameter),
});
const group = z.strictObject({ ...described, type: z.literal(2), options: siblings(subcommand) });
const option = z.discriminatedUnion("type", [subcommand, group, parameter]);

export type Parameter = z.output<typeof parameter>;
export type CommandOption = z.output<typeof option>;

interface Wording {
  name: string;
  description?: string | undefined;
  value?: string | number;
  choices?: readonly Wording[] | undefined;
  options?: readonly Wording[] | undefined;
}

function characters(node: Wording): number {
  const own = [node.name, node.description, node.value?.toString()].map(length);
  return sum([...own, ...[...(node.choices ?? []), ...(node.options ?? [])].map(characters)]);
}

const command = z
  .strictObject({
    type: z.literal([1, 2, 3]).default(1),
    name: text(1, 32),
    description: text(0, 100).default(""),
    options: siblings(option),
    default_member_permissions: permissionBits.nullish(),
    dm_permission: z.boolean().optional(),
    contexts: z.array(z.literal([0, 1, 2])).nullish(),
    integration_types: z.array(z.literal([0, 1])).optional(),
  })
  .refine((value) => value.type !== 1 || name.safeParse(value.name).success, {
    path: ["name"],
    error: "Only lower-case letters, digits, -, _ and ' are allowed",
  })
  .refine((value) => (value.type === 1) === (value.description !== ""), {
    path: ["description"],
    error: "Slash commands need a description, and other commands take none",
  })
  .refine((value) => value.type === 1 || !value.options?.length, "Only slash commands take options")
  .refine((value) => characters(value) <= 8000, "A command holds 8000 characters in all");

export type Command = z.output<typeof command> & { id: string };

export const commandList = z
  .array(command)
  .refine((list) => distinct(list.map((item) => `${item.type} ${item.name}`)), "Names must differ")
  .refine(
    (list) =>
      [100, 15, 15].every((max, at) => list.filter(({ type }) => type === at + 1).length <= max),
    "At most 100 slash, 15 user and 15 message commands",
  );
