import fc from "fast-check";

const TEXTS = ["", " ", "\0", "\ud800", "__proto__", "constructor", "@everyone", "```", "\u202e"];
const OTHERS = [-1, 0, 0.5, 1e308, 2 ** 53, null, true, [], {}, [null], "x".repeat(5000)];
const replacement = fc.oneof(
  fc.constantFrom<unknown>(undefined, ...TEXTS, ...OTHERS),
  fc.string({ unit: "binary" }),
  fc.jsonValue({ maxDepth: 2 }),
);

function places(value: unknown): [object, string][] {
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([key, inner]) => [[value, key], ...places(inner)]);
}

/** Well-formed JSON with a few of its values dropped or replaced, at any depth. */
export function mutated(samples: unknown[]) {
  const changes = fc.array(fc.tuple(fc.nat(), replacement), { minLength: 1, maxLength: 3 });
  return fc.tuple(fc.constantFrom(...samples), changes).map(([sample, wanted]) => {
    const copy = structuredClone(sample);
    for (const [at, value] of wanted) {
      const all = places(copy);
      if (all.length > 0) Reflect.set(...all[at % all.length]!, structuredClone(value));
    }
    return JSON.parse(JSON.stringify(copy));
  });
}
