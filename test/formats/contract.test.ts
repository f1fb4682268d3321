// A recording shows only what its scene brought about. These hold all the rest of what was released.
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, it } from "vitest";
import * as z from "zod";
import { VERSION } from "../../protocol/version.ts";
import { ROOT } from "../support/process.ts";
import { PROJECT } from "../support/raw-bridge.ts";
import { startWorld } from "../support/world.ts";
import { describeSchemas, lostSince, unreadableBy } from "./compare.ts";
import { ARCHIVE, dump, read, RELEASES } from "./scene.ts";
import { SCHEMAS, SENT } from "./schemas.ts";
import { surfaceOf } from "./surface.ts";

describe.each(RELEASES)("release %s", (release) => {
  const [released, today] = [read(release, "schemas"), describeSchemas(SCHEMAS)];

  it("all that its schemas took is still taken, whole", () => {
    expect(lostSince(released, today)).toEqual([]);
  });

  it("its programs can read all that is sent today", () => {
    expect(unreadableBy(released, today, Object.keys(SENT))).toEqual([]);
  });
});

it("every released name and answer still holds, and today's tables are recorded", async () => {
  const world = await startWorld({ instruments: true, wrapper: ARCHIVE });
  const today = await surfaceOf(world);
  const released = RELEASES.flatMap((release) => read(release, "surface"));
  expect(released.filter((line) => !today.includes(line))).toEqual([]);

  const [now, newest] = [await dump(world, PROJECT), read(RELEASES.at(-1)!, "relay")];
  // If this fails, add a migration rather than change one, and record the new release.
  for (const kind of Object.keys(now)) expect(now[kind].schema).toEqual(newest[kind].schema);
});

it("this version is recorded", () => {
  expect(RELEASES).toContain(VERSION);
});

it("every schema that reads a state file or a JSON column is in schemas.ts", async () => {
  const uses = ["bridge", "cli", "extension", "worker"]
    .flatMap((layer) =>
      readdirSync(join(ROOT, layer), { recursive: true, encoding: "utf8" })
        .filter((name) => name.endsWith(".ts"))
        .map((name) => join(ROOT, layer, name)),
    )
    .flatMap((file) => {
      const source = readFileSync(file, "utf8");
      const found = source.matchAll(
        /(?<![.\w])(?:readState|readIfSound|document|json)\(\s*([A-Z]\w*)/g,
      );
      return [...found].map(([, name = ""]) => {
        const from = new RegExp(`import {[^}]*\\b${name}\\b[^}]*} from "(.*)"`).exec(source)?.[1];
        return { name, file: from ? join(dirname(file), from) : file };
      });
    });
  expect(uses.length).toBeGreaterThan(20);
  for (const { name, file } of uses) {
    const listed = Object.values(SCHEMAS).includes((await import(file))[name]);
    expect(listed, `${name} in ${file}`).toBe(true);
  }
});

describe("the comparison", () => {
  const [text, letters] = [z.string(), z.enum(["a", "b"])];
  const tagged = (type: string) => z.object({ type: z.literal(type) });
  const [a, b] = [tagged("a"), tagged("b")];

  // Before, after, and whether that breaks what was written earlier, and those who read it.
  it.each<[string, z.ZodType, z.ZodType, boolean, boolean]>([
    ["a new optional field", a, a.extend({ x: text.optional() }), false, false],
    ["a new required field", a, a.extend({ x: text }), true, false],
    ["an optional field gone", a.extend({ x: text.optional() }), a, true, false],
    ["a field made optional", a.extend({ x: text }), a.extend({ x: text.optional() }), false, true],
    ["unknown fields refused", a, a.strict(), true, false],
    ["another type", text, z.number(), true, true],
    ["null allowed", text, text.nullable(), false, true],
    ["whole numbers only", z.number(), z.int(), true, false],
    ["a lower maximum", text.max(2), text.max(1), true, false],
    ["a higher maximum", text.max(1), text.max(2), false, true],
    ["a new minimum", z.array(text), z.array(text).min(1), true, false],
    ["a new pattern", text, text.regex(/a/), true, false],
    ["a new refinement", text, text.refine(Boolean), true, false],
    ["a record's values", z.record(text, text), z.record(text, letters), true, false],
    ["a new value", letters, z.enum(["a", "b", "c"]), false, true],
    ["one with a fallback", letters.catch("a"), z.enum(["a", "b", "c"]).catch("a"), false, false],
    ["a value gone", letters.catch("a"), z.enum(["a"]).catch("a"), true, false],
    ["another fallback", letters.catch("a"), letters.catch("b"), true, false],
    ["no fallback", a.optional().catch(undefined), a.optional(), true, false],
    ["a new inner variant", a, z.union([a, b]), false, true],
    ["a variant gone", z.discriminatedUnion("type", [a, b]), a, true, false],
  ])("judges %s", (_, before, after, ...breaks) => {
    const [was, is] = [before, after].map((it) => describeSchemas({ it: z.object({ it }) }));
    const found = [lostSince(was, is), unreadableBy(was, is, ["it"])];
    expect(found.map((problems) => problems.length > 0)).toEqual(breaks);
  });

  it("lets a new frame be sent", () => {
    const [was, is] = [a, z.union([a, b])].map((it) => describeSchemas({ it }));
    expect(unreadableBy(was, is, ["it"])).toEqual([]);
  });
});
