import * as z from "zod";

/** Discord counts code points, not UTF-16 units. */
export function length(value: string | null | undefined): number {
  return Array.from(value ?? "").length;
}

export function text(min: number, max: number): z.ZodString {
  return z
    .string()
    .refine(
      (value) => length(value) >= min && length(value) <= max,
      `Must be ${min} to ${max} characters long`,
    )
    .refine((value) => !/\p{Surrogate}/u.test(value), "Holds half of a surrogate pair");
}

export function distinct(values: readonly unknown[]): boolean {
  const present = values.filter((value) => value !== undefined);
  return new Set(present).size === present.length;
}

export function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

export const snowflake = z.string().regex(/^(0|[1-9]\d{0,19})$/, "Not a snowflake");

export const permissionBits = z
  .union([z.string().regex(/^\d+$/), z.int().min(0)])
  .transform(String);
