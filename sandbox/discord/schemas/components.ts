import * as z from "zod";
import { distinct, snowflake, text } from "./common.ts";

const id = z.int().min(0).optional();
const customId = text(1, 100);
const disabled = z.boolean().optional();
const required = z.boolean().optional();

const emoji = z
  .strictObject({ id: snowflake.nullish(), name: text(1, 32), animated: z.boolean().optional() })
  .refine(
    (value) => Boolean(value.id) || /\p{Extended_Pictographic}|\p{RI}|\u20e3/u.test(value.name),
    "Not an emoji",
  );

const face = {
  type: z.literal(2),
  id,
  label: text(1, 80).optional(),
  emoji: emoji.optional(),
  disabled,
};

const button = z
  .discriminatedUnion("style", [
    z.strictObject({ ...face, style: z.literal([1, 2, 3, 4]), custom_id: customId }),
    z.strictObject({
      ...face,
      style: z.literal(5),
      url: text(1, 512).regex(/^(https?|discord):\/\/\S+$/, "Not a URL"),
    }),
  ])
  .refine((value) => Boolean(value.label ?? value.emoji), "A button needs a label or an emoji");

const option = z.strictObject({
  label: text(1, 100),
  value: text(1, 100),
  description: text(0, 100).optional(),
  emoji: emoji.optional(),
  default: z.boolean().optional(),
});

function options(min: number, max: number): z.ZodArray<typeof option> {
  return z
    .array(option)
    .min(min)
    .max(max)
    .refine((list) => distinct(list.map(({ value }) => value)), "Option values must differ");
}

function counts(max: number): Record<"min_values" | "max_values", z.ZodOptional<z.ZodInt>> {
  return {
    min_values: z.int().min(0).max(max).optional(),
    max_values: z.int().min(1).max(max).optional(),
  };
}

const field = { id, custom_id: customId, required };
const menu = { ...field, ...counts(25), placeholder: text(0, 150).optional(), disabled };

const stringSelect = z
  .strictObject({ ...menu, type: z.literal(3), options: options(1, 25) })
  .refine(
    ({ min_values: min = 1, max_values: max = 1, options: list }) =>
      min <= max && max <= list.length && list.filter((item) => item.default).length <= max,
    "min_values, max_values and the defaults must fit the options",
  );

const entitySelect = z.strictObject({
  ...menu,
  type: z.literal([5, 6, 7, 8]),
  channel_types: z.array(z.int()).optional(),
  default_values: z
    .array(z.strictObject({ id: snowflake, type: z.enum(["user", "role", "channel"]) }))
    .optional(),
});

const row = z.strictObject({
  type: z.literal(1),
  id,
  components: z
    .array(z.discriminatedUnion("type", [button, stringSelect, entitySelect]))
    .min(1)
    .max(5)
    .refine(
      (list) => list.length === 1 || list.every(({ type }) => type === 2),
      "A select takes a whole row",
    ),
});

export type Row = z.output<typeof row>;
export type Control = Row["components"][number];

function customIdOf(control: Control): string | undefined {
  return "custom_id" in control ? control.custom_id : undefined;
}

export const rows = z
  .array(row)
  .max(5)
  .refine(
    (list) => distinct(list.flatMap(({ components }) => components.map(customIdOf))),
    "Each custom_id must be unique in the message",
  );

const textInput = z
  .strictObject({
    ...field,
    type: z.literal(4),
    style: z.literal([1, 2]),
    min_length: z.int().min(0).max(4000).optional(),
    max_length: z.int().min(1).max(4000).optional(),
    value: text(0, 4000).optional(),
    placeholder: text(0, 100).optional(),
  })
  .refine(
    ({ min_length: min = 0, max_length: max = 4000, value = "" }) =>
      min <= max && text(0, max).safeParse(value).success,
    "min_length and value must fit max_length",
  );

const label = z.strictObject({
  type: z.literal(18),
  id,
  label: text(1, 45),
  description: text(1, 100).optional(),
  component: z
    .discriminatedUnion("type", [
      textInput,
      stringSelect,
      entitySelect,
      z.strictObject({ ...field, ...counts(10), type: z.literal(19) }),
      z.strictObject({ ...field, type: z.literal(21), options: options(2, 10) }),
      z.strictObject({ ...field, ...counts(10), type: z.literal(22), options: options(1, 10) }),
      z.strictObject({ ...field, type: z.literal(23), default: z.boolean().optional() }),
    ])
    .refine((input) => !("disabled" in input && input.disabled), "A modal disables nothing"),
});

const textDisplay = z.strictObject({ type: z.literal(10), id, content: text(1, 4000) });

export const modal = z.strictObject({
  custom_id: customId,
  title: text(1, 45),
  components: z
    .array(z.discriminatedUnion("type", [label, textDisplay]))
    .min(1)
    .max(5)
    .refine(
      (list) =>
        distinct(list.map((item) => (item.type === 18 ? item.component.custom_id : undefined))),
      "Each custom_id must be unique in the modal",
    ),
});

export type Modal = z.output<typeof modal>;
export type ModalInput = z.output<typeof label>["component"];
