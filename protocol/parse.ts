import type * as z from "zod";

export type Parsed<T> = { ok: true; value: T } | { ok: false; value?: undefined; problem: string };

/** Problems name the field and never repeat its value, which may be private. */
export function parseValue<T>(schema: z.ZodType<T>, value: unknown): Parsed<T> {
  const result = schema.safeParse(value);
  if (result.success) return { ok: true, value: result.data };
  const problems = result.error.issues
    .slice(0, 3)
    .map(({ path, message }) => (path.length > 0 ? `${path.join(".")}: ${message}` : message));
  return { ok: false, problem: problems.join("; ") };
}

export function parseJson<T>(schema: z.ZodType<T>, text: string): Parsed<T> {
  const value = orUndefined((): unknown => JSON.parse(text));
  return value === undefined ? { ok: false, problem: "not valid JSON" } : parseValue(schema, value);
}

export function sortedJson(root: unknown): string {
  return JSON.stringify(root, (_, value: unknown) => {
    if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
    return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
  });
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** What `read` gives, or undefined if it throws. For where the reason makes no difference. */
export function orUndefined<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
