// The lines between the project's folders. An import of a type counts like any other.
import { readdirSync, readFileSync } from "node:fs";
import { join, posix } from "node:path";
import { expect, it } from "vitest";
import { ROOT } from "../support/process.ts";

const BRIDGE_ENTRIES = ["bridge/index.ts", "bridge/local.ts", "bridge/hook.ts"];
const OBSERVER_ENTRIES = ["observer/index.ts", "observer/local.ts"];

/** What each top-level folder may import from outside itself. */
const ALLOWED = {
  protocol: ["package.json"],
  worker: ["protocol/", "dist/diff-page.html"],
  bridge: ["protocol/"],
  observer: ["protocol/", ...BRIDGE_ENTRIES],
  extension: ["protocol/", "vscode", ...BRIDGE_ENTRIES, ...OBSERVER_ENTRIES],
  // Setup shares the relay's settings, its Discord client and its list of slash commands.
  cli: [
    "protocol/",
    "worker/discord/api/",
    "worker/discord/inbound/slash-commands.ts",
    "worker/settings.ts",
    ...BRIDGE_ENTRIES,
    ...OBSERVER_ENTRIES,
  ],
  sandbox: [],
};

/**
 * Every part of these folders, lowest first. A part may import only the parts before it. Parts that
 * are joined by "+" are one layer, and may import each other.
 */
const ORDER = {
  worker: `log.ts ids.ts settings.ts signing.ts refusal.ts remote.ts database.ts
    core discord objects+env.ts http warm-up.ts index.ts`,
  "worker/discord": "api render outbox links.ts role-lookups.ts overview.ts publisher.ts inbound",
  bridge: `system state api masking workspace agents events requests commands connection
    projects.ts bridge.ts service doctor admin hook.ts local.ts index.ts`,
  observer: "install window page local.ts index.ts",
};

function filesIn(folder: string) {
  return readdirSync(join(ROOT, folder), { recursive: true, encoding: "utf8" })
    .filter((name) => /\.tsx?$/.test(name))
    .map((name) => `${folder}/${name.replaceAll("\\", "/")}`)
    .map((file) => ({ file, text: readFileSync(join(ROOT, file), "utf8") }));
}

/** `target` is a path from the root, or else the name of a package. */
function importsIn(folder: string) {
  const imports = filesIn(folder).flatMap(({ file, text }) =>
    [...text.matchAll(/\b(?:from |import ?\(?\s*|require\()"([^"\s]+)"/g)].map(([, path]) => {
      const isOurs = path!.startsWith(".");
      return { file, isOurs, target: isOurs ? posix.join(file, "..", path!) : path! };
    }),
  );
  expect(imports.length).toBeGreaterThan(0);
  return imports;
}

const PRODUCT = Object.keys(ALLOWED).filter((folder) => folder !== "sandbox");
const describeImport = ({ file, target }: { file: string; target: string }) =>
  `${file} -> ${target}`;

it.each(Object.entries(ALLOWED))("%s imports only %j", (folder, allowed: string[]) => {
  const strays = importsIn(folder)
    .filter(({ isOurs, target }) => isOurs || target === "vscode")
    .filter(({ target }) => ![`${folder}/`, ...allowed].some((it) => target.startsWith(it)))
    .filter(({ file, target }) => !(file === "cli/demo.ts" && target.startsWith("sandbox/")));
  expect(strays.map(describeImport)).toEqual([]);
});

it.each(Object.entries(ORDER))("imports inside %s point one way", (folder, order) => {
  const layers = order.split(/\s+/).map((layer) => layer.split("+"));
  const partOf = (path: string) => path.slice(folder.length + 1).split("/")[0]!;
  const levelOf = (path: string) => layers.findIndex((layer) => layer.includes(partOf(path)));
  const present = new Set(filesIn(folder).map(({ file }) => partOf(file)));
  expect([...present].sort(), "Each part needs a place in ORDER").toEqual(layers.flat().sort());
  const upwards = importsIn(folder)
    .filter(({ target }) => target.startsWith(`${folder}/`))
    .filter(({ file, target }) => levelOf(target) > levelOf(file));
  expect(upwards.map(describeImport)).toEqual([]);
});

it("only bridge/system starts programs", () => {
  const strays = PRODUCT.flatMap(importsIn)
    .filter(({ target }) => /^((node:)?child_process|cross-spawn)$/.test(target))
    .filter(({ file }) => !file.startsWith("bridge/system/"));
  expect(strays.map(describeImport)).toEqual([]);
});

it("at most ten exported names are declared in more than one file", () => {
  const declaration =
    /^export (?:(?:declare|default|async|abstract) )*(?:const|let|function\*?|class|interface|type|enum) (\w+)/gm;
  const filesByName = new Map<string, Set<string>>();
  for (const { file, text } of PRODUCT.flatMap(filesIn)) {
    for (const [, name] of text.matchAll(declaration)) {
      filesByName.set(name!, (filesByName.get(name!) ?? new Set<string>()).add(file));
    }
  }
  const repeated = [...filesByName].flatMap(([name, files]) =>
    files.size > 1 ? `${name}: ${[...files].join(", ")}` : [],
  );
  expect(filesByName.size).toBeGreaterThan(500);
  expect(repeated.length, repeated.join("\n")).toBeLessThanOrEqual(10);
});

it("no test cites a numbered feature or bug, since the project defines none", () => {
  const cited = filesIn("test")
    .filter(({ file }) => file.endsWith(".test.ts"))
    .flatMap(
      ({ file, text }) =>
        text.match(/(?<![\w%-])[FBD]\d\d\b/g)?.map((id) => `${file}: ${id}`) ?? [],
    );
  expect(cited).toEqual([]);
});

it("the relay knows no agent by name", () => {
  const naming = ["worker", "protocol"]
    .flatMap(filesIn)
    .filter(({ text }) => /antigravity/i.test(text));
  expect(naming.map(({ file }) => file)).toEqual([]);
});
