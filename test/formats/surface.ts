// All that people and programs may rely on and no schema describes, as lines. The list only grows.
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { connect } from "node:net";
import { hostname } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished } from "vitest";
import { Listener } from "../../bridge/agents/hooks/listener.ts";
import { listWindow } from "../../bridge/observer/windows.ts";
import { COMMANDS, helpFor, OPTIONS } from "../../cli/usage.ts";
import { sign } from "../../protocol/signing.ts";
import { openWindow } from "../support/editor.ts";
import { cli, ROOT, tempFolder } from "../support/process.ts";
import type { World } from "../support/world.ts";
import { answers } from "./answers.ts";

type Json = ReturnType<typeof JSON.parse>;

function leaves(path: string, value: unknown): [string, unknown][] {
  if (typeof value !== "object" || value === null) return [[path, value]];
  return Object.entries(value).flatMap(([key, inner]) => leaves(`${path}.${key}`, inner));
}

const valuesOf = (path: string, value: unknown) =>
  leaves(path, value).map(([at, leaf]) => `${at} = ${String(leaf)}`);

const shapeOf = (path: string, value: unknown) =>
  leaves(path, value).map(
    ([at, leaf]) => `${at.replace(/\.\d+\b/g, "[]")}: ${leaf === null ? "null" : typeof leaf}`,
  );

/** The routes, and what they really answer. The world must have `archive.js` in front. */
async function http(world: World) {
  const routes: Json = await (await fetch(`${world.url}?routes`)).json();
  const lines: string[] = routes.map((it: string) => `route ${it.replace(/:\w+/g, ":")}`);
  const call = async (method: string, path: string, { token = "", body }: Json = {}) => {
    const headers = { authorization: `Bearer ${token}` };
    const response = await fetch(world.url + path, { method, headers, body: JSON.stringify(body) });
    const reply: Json = await response.json();
    const name = `${method} ${path.replace(/(pair\/).*/, "$1:")} ${response.status}`;
    lines.push(...(response.ok ? shapeOf(`${name} `, reply) : [`${name} ${reply.error}`]));
    return reply;
  };
  const link = async (secret: string, at: number) =>
    call("POST", "/v1/link", { body: { proof: await sign(secret, "pairing", `${at}`) } });

  await call("GET", "/health");
  await link("another token", Date.now());
  await link(world.discord.botToken, 0);
  const { path = "/none" } = await link(world.discord.botToken, Date.now());
  await call("GET", "/v1/pair/bad");
  await call("GET", path);
  await call("POST", path, { body: {} });
  const { token } = await call("POST", path, { body: { name: "laptop" } });
  await call("GET", path);
  for (const route of ["machine", "connect", "files/a/b/0"]) {
    await call("GET", `/v1/${route}`);
    await call("GET", `/v1/${route}`, { token });
  }
  await call("DELETE", "/v1/machine", { token });
  return lines;
}

async function commandLine() {
  const listed = await cli(["agents", "--json"], { env: { PATH: "" } });
  const { agents, ...rest } = JSON.parse(listed.output);
  // Each agent has settings of its own there.
  for (const agent of agents) agent.acp.asking = {};
  return [
    ...Object.entries(COMMANDS).flatMap(([command, lines]) =>
      lines.map(([typed]) => {
        const words = typed.replace(/ [<[].*/, "");
        return `cli ${words.startsWith("--") ? `${command} ` : ""}${words}`;
      }),
    ),
    ...valuesOf("cli flags", OPTIONS),
    // It has no flags but those that every command takes.
    ...helpFor("demo")
      .match(/--[\w-]+/g)!
      .map((flag) => `cli demo ${flag}`),
    ...agents.map(({ id }: Json) => `agent ${id}`),
    ...shapeOf("agents --json ", { agents, ...rest }),
  ];
}

async function editor() {
  const extension = join(ROOT, "dist/extension");
  const manifest = JSON.parse(readFileSync(join(extension, "package.json"), "utf8"));
  const { commands, configuration = [] } = manifest.contributes;
  const remembered = {};
  openWindow(extension, { home: tempFolder(), folders: [tempFolder()], remembered });
  await expect.poll(() => remembered).not.toEqual({});
  return [
    `extension ${manifest.publisher}.${manifest.name}`,
    ...commands.map(({ command }: Json) => `editor command ${command}`),
    ...[configuration]
      .flat()
      .flatMap(({ properties }) => Object.keys(properties).map((it) => `editor setting ${it}`)),
    ...Object.keys(remembered).map(
      (key) => `editor state ${key.replace(` ${hostname()}`, " <host>")}`,
    ),
  ];
}

/** What a running bridge leaves for, and says to, an installed hook or `doctor` of another release. */
async function notes() {
  const home = tempFolder();
  const listener = new Listener((call) => {
    call.hold({ kept: true });
    void call.print({});
    listener.stop();
  });
  onTestFinished(() => listener.stop());
  await listener.listen(home, "claude", home);
  listWindow(home, 1, "token");
  const files = readdirSync(home, { recursive: true, encoding: "utf8" })
    .filter((name) => name.endsWith(".json"))
    .sort()
    .map((name) => [name, JSON.parse(readFileSync(join(home, name), "utf8"))]);
  const { socket, key } = files[0]![1];
  const hook = connect(socket);
  await once(hook, "connect");
  hook.write(`${JSON.stringify({ wire: 1, key, id: "1-a", parent: 1, cwd: home, payload: {} })}\n`);
  const words = (await text(hook)).split("\n").filter(Boolean);
  return [
    ...files.flatMap(([name, note]) => shapeOf(`${name.replace(/\b[\da-f]+\b/g, "*")} `, note)),
    ...words.flatMap((word) => shapeOf("to a hook ", JSON.parse(word))),
  ];
}

/** Cloudflare finds a relay's stored data by these names. */
function deployment() {
  const config = readFileSync(join(ROOT, "wrangler.toml"), "utf8");
  const names = config.match(/^(name|class_name|tag|new_sqlite_classes) = .*/gm)!;
  return names.map((line) => `wrangler.toml ${line.replaceAll('"', "")}`);
}

export async function surfaceOf(world: World) {
  const lines = [
    ...(await Promise.all([http(world), commandLine(), editor(), notes()])).flat(),
    ...deployment(),
    ...Object.entries(await answers()).flatMap(([name, value]) => valuesOf(name, value)),
  ];
  return [...new Set(lines)];
}
