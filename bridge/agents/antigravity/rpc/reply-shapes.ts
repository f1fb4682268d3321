// Describes a reply for doctor's report, without the user's data that it holds.
export type Shape = string | Shape[] | { [field: string]: Shape };

/** A schema's field, as opposed to a map's key: an id, a path, a variable's name. */
const FIELD = /^[a-z]{1,24}(?:[A-Z][a-z]{0,23}|\d{1,2}(?!\d)){0,7}$/;
/** Fields whose keys a person or a model chooses. */
const FREE_FORM = /^(?:args|arguments|params|parameters|content|env|headers|labels|tags)$|Map$/;
const MAX_DEPTH = 12;
const MAX_VARIANTS = 20;

/** Field names and the types of their values. A string shows only if it is an enum's value. */
export function shapeOf(value: unknown, field = "", depth = 0, free = false): Shape {
  if (typeof value === "string" && !free && isConstant(field, value)) return value;
  if (value === null) return "null";
  if (typeof value !== "object" || depth >= MAX_DEPTH) return typeof value;
  if (Array.isArray(value)) {
    return distinct(value.map((it) => shapeOf(it, field, depth + 1, free))).slice(0, MAX_VARIANTS);
  }
  const shape: Record<string, Shape> = {};
  const unnamed: Shape[] = [];
  for (const [key, member] of Object.entries(value)) {
    if (free || !FIELD.test(key)) unnamed.push(shapeOf(member, "", depth + 1, free));
    else shape[key] = shapeOf(member, key, depth + 1, FREE_FORM.test(key));
  }
  if (unnamed.length > 0) shape["*"] = distinct(unnamed).slice(0, MAX_VARIANTS);
  return shape;
}

/** Whether a string is an enum's value, and so safe to show in doctor's report. */
function isConstant(field: string, text: string): boolean {
  return (
    /(?:type|status|state|source|scope|reason|policy)$/i.test(field) &&
    /^[A-Z_]{0,40}(?:TYPE|STATUS|STATE|SOURCE|SCOPE|REASON|POLICY)_[A-Z_]{1,60}$/.test(text)
  );
}

export function distinct(shapes: Shape[]): Shape[] {
  return [...new Map(shapes.map((shape) => [JSON.stringify(shape), shape])).values()];
}
