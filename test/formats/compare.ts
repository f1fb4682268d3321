// Describes zod schemas as JSON Schema, and says how one description breaks the promises of another.
import * as z from "zod";

type Node = ReturnType<typeof JSON.parse>;

export function describeSchemas(schemas: Record<string, z.core.$ZodType>): Node {
  const { properties, $defs } = z.toJSONSchema(z.object(schemas), {
    io: "input",
    reused: "ref",
    // JSON Schema has no word for either. What a refinement checks cannot be seen, only that it does.
    override({ zodSchema: { _zod }, jsonSchema }) {
      if (_zod.def.type === "catch") jsonSchema.lenient = true;
      const custom = _zod.def.checks?.filter((check) => check._zod.def.check === "custom");
      if (custom?.length) jsonSchema.refinements = custom.length;
    },
  });
  const json = JSON.stringify({ ...properties, ...$defs });
  return JSON.parse(json.replaceAll("#/$defs/", "").replaceAll("__schema", "#"));
}

/** How today's schemas refuse, or drop a part of, something that the released ones took. */
export function lostSince(released: Node, today: Node) {
  return Object.keys(released)
    .filter((label) => !label.startsWith("#"))
    .flatMap((label) =>
      label in today
        ? gaps(label, expand(today, label), expand(released, label), true)
        : `${label}: gone`,
    );
}

/** How a released program could refuse what is written today. It ignores new fields and frames. */
export function unreadableBy(released: Node, today: Node, labels: string[]) {
  return labels
    .filter((label) => label in released && label in today)
    .flatMap((label) => {
      const reader = expand(released, label);
      const known = variantsOf(reader).map(tagOf);
      const oneOf = variantsOf(expand(today, label)).filter((it) => known.includes(tagOf(it)));
      return gaps(label, reader, { oneOf }, false);
    });
}

function expand(description: Node, label: string): Node {
  return JSON.parse(JSON.stringify(description[label]), (_, node) => {
    if (typeof node?.$ref !== "string") return node;
    const { $ref, ...own } = node;
    return { ...expand(description, $ref), ...own };
  });
}

function variantsOf({ oneOf, anyOf, ...node }: Node): Node[] {
  const types = Array.isArray(node.type) && node.type.map((type: string) => ({ type }));
  const variants = oneOf ?? anyOf ?? types;
  return variants ? variants.flatMap((it: Node) => variantsOf({ ...node, ...it })) : [node];
}

function tagOf({ properties = {} }: Node) {
  return Object.values<Node>(properties).find((it) => typeof it.const === "string")?.const;
}

/** With `whole`, it is not enough for the reader to pass: it must keep all that the writer meant. */
function gaps(path: string, reader: Node, writer: Node, whole: boolean): string[] {
  if (reader.lenient && !whole) return [];
  return variantsOf(writer).flatMap((written) => {
    const tag = tagOf(written);
    const at = tag === undefined ? path : `${path}(${tag})`;
    const [nearest] = variantsOf(reader)
      .filter((variant) => [tag, undefined].includes(tagOf(variant)))
      .map((variant) => [...ruleGaps(at, variant, written, whole), ...inner(at, variant, written)])
      .sort((a, b) => a.length - b.length);
    return nearest ?? `${at}: unknown variant`;
  });

  function* inner(at: string, { properties = {}, required = [], ...read }: Node, written: Node) {
    for (const name of required) {
      if (!written.required?.includes(name)) yield `${at}.${name}: required, but may be absent`;
    }
    for (const [name, field] of Object.entries(written.properties ?? {})) {
      if (name in properties) yield* gaps(`${at}.${name}`, properties[name], field, whole);
      else if (whole || read.additionalProperties === false) yield `${at}.${name}: unknown field`;
    }
    for (const part of ["items", "propertyNames", "additionalProperties"]) {
      if (read[part]) yield* gaps(`${at}[]`, read[part], written[part] || {}, whole);
    }
  }
}

function* ruleGaps(at: string, reader: Node, writer: Node, whole: boolean) {
  const [taken, given] = [reader, writer].map((it) => it.enum ?? ("const" in it && [it.const]));
  for (const value of taken ? given || ["any value"] : []) {
    if (!taken.includes(value)) yield `${at}: does not take ${value}`;
  }
  const meant = whole ? ["default", "lenient"].filter((rule) => rule in writer) : [];
  for (const rule of new Set([...Object.keys(reader), ...meant])) {
    const [ours, theirs] = [reader[rule], writer[rule]];
    if (!holds(rule, ours, theirs) && (meant.includes(rule) || !/^(default|lenient)$/.test(rule))) {
      yield `${at}: ${rule} is ${JSON.stringify(ours)} to read, ${JSON.stringify(theirs)} as written`;
    }
  }
}

/** A rule that is not known here has to stay as it is. */
function holds(rule: string, ours: Node, theirs: Node) {
  if (/^(properties|required|items|propertyNames|enum|const)$/.test(rule)) return true;
  if (rule === "additionalProperties") return ours !== false || theirs === false;
  if (rule === "type" && ours === "number" && theirs === "integer") return true;
  if (/^(min|exclusiveMin|refinements)/.test(rule)) return ours <= theirs;
  if (/^(max|exclusiveMax)/.test(rule)) return ours >= theirs;
  return JSON.stringify(ours) === JSON.stringify(theirs);
}
