// RECORD=<version> writes what this code stores and sends to a new folder here, to be kept for good.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { expect, it, vi } from "vitest";
import { Records as AcpRecords } from "../../bridge/agents/acp/records.ts";
import { setOptIn } from "../../bridge/agents/opt-in.ts";
import { describedAgent } from "../../bridge/agents/registry.ts";
import { Records as Terminals } from "../../bridge/agents/terminal/records.ts";
import { Records as Editors } from "../../bridge/observer/records.ts";
import { writeState } from "../../bridge/state/files.ts";
import { Journal } from "../../bridge/state/journal.ts";
import { readPairing } from "../../bridge/state/pairing.ts";
import { workspaceAt } from "../../bridge/workspace.ts";
import { loadPatterns } from "../../extension/observer/patterns.ts";
import { hostOf, pairMachine, ready, simulate } from "../support/desk.ts";
import { rawBridge, tokenFor } from "../support/raw-bridge.ts";
import { startWorld } from "../support/world.ts";
import { describeSchemas } from "./compare.ts";
import { ARCHIVE, dump, FOLDER, SETTINGS, tablesOf } from "./scene.ts";
import { SCHEMAS } from "./schemas.ts";
import { surfaceOf } from "./surface.ts";

const { RECORD } = process.env;

/** The frames that the scene below does not bring about. */
function otherFrames(ref: object) {
  const wait = { ...ref, conversation: "chat", wait: "step" };
  const about = { id: "e", ref: { ...ref, conversation: "chat" }, title: "", agentName: "Agent" };
  const link = { title: "shop", url: "https://discord.com/channels/1/2" };
  const changes = { files: [{ path: "a.js", added: 1, removed: 0 }], diff: "+a" };
  return [
    { type: "artifact", ...about, name: "task.md", text: "A task", changedAt: 1 },
    { type: "progress", ref: about.ref, turn: "1", task: "a", tool: "b", text: "c" },
    { type: "findings", query: "q", changes },
    { type: "locate", query: "q", workspaces: [] },
    { type: "disabled", id: "d", workspace: "other" },
    { type: "located", query: "q", conversations: [{ ...link, waiting: true }], project: link },
    ...["watch", "posted", "release"].map((type) => ({ type, ref: wait })),
    { type: "resume", ref: about.ref, turn: "1" },
    { type: "stop", id: "s", expiresAt: 1, ref: about.ref, turn: "1" },
    { type: "diff", id: "q", ref: about.ref },
    { type: "slow", ms: 1000, message: "Too many frames." },
    { type: "refused", code: "malformed", message: "Malformed frame.", id: "e" },
  ];
}

function writeOtherFiles(home: string) {
  const agent = describedAgent("claude")!;
  const turn = {
    id: "1",
    startedAt: 1,
    key: "k",
    prompt: "digest",
    end: "done",
    endedAt: 2,
  } as const;
  const places = { process: { pid: 2, started: "3" }, pane: { socket: "/run/tmux", id: "%1" } };
  const session = { session: "s", title: "A chat", folders: [FOLDER], transcript: "/t.jsonl" };
  new Terminals(home, FOLDER, "claude").write({ ...session, ...places, closed: false, turn });
  const child = { run: "r", pid: 2, bridge: 3, at: 1 };
  const stored = { session: "s", folder: FOLDER, model: "m", child, turn: { id: "1" } };
  Reflect.construct(AcpRecords, [{ stateHome: home, agent, folder: FOLDER }]).write("c", stored);
  setOptIn(home, agent, true);
  new Editors(home).save({ appRoot: "/opt/editor", userData: "/data", enabled: true });
  new Editors(home).saveBackups("/opt/editor", "build", [["out/workbench.html", "<html>"]]);
  writeState(join(home, "editors.json"), { paths: ["/opt/editor/bin"] });
  writeState(join(home, "agent-hooks/installed/claude.json"), { paths: ["/settings.json"] });
  const style = { ...loadPatterns(home).styles[0], name: "mine" };
  writeState(join(home, "observer/patterns.json"), { styles: [style] });
}

function byLine(value: object) {
  const list = Array.isArray(value);
  const lines = Object.entries(value).map(
    ([key, entry]) => `${list ? "" : `${JSON.stringify(key)}: `}${JSON.stringify(entry)}`,
  );
  return `${list ? "[" : "{"}\n${lines.join(",\n")}\n${list ? "]" : "}"}`;
}

it.runIf(RECORD)("records this release's formats", async () => {
  vi.stubEnv("HOME_DIR", "/home/user");
  const world = await startWorld({ instruments: true, wrapper: ARCHIVE, settings: SETTINGS });
  const { discord } = world;
  const machine = await pairMachine(world);
  const wire = await machine.tap();
  machine.folders.set(FOLDER, true);
  const sim = await simulate({ folders: [FOLDER] });
  const bridge = machine.open([FOLDER], hostOf(sim));
  await ready(bridge);

  await expect.poll(() => world.command("usage")).toMatch(/Quota/);
  await discord.command("new", { options: { prompt: "Fix the checkout" } });
  const { channelId } = await world.post("Fix the checkout", /Delivered/);
  const chat = sim.conversations[0]!;
  const run = (name: string, options = {}) => discord.command(name, { channelId, options });
  chat.askCommand("make answered", { exitCode: 0, output: "Built" });
  await discord.click(await world.card("make answered"), "Allow once");
  await world.card("make answered", /xit code 0/);
  await run("rules add", { pattern: "git status" });
  await run("access", { user: discord.stranger.id, may: "prompt" });
  await run("auto", { mode: "on", for: "forever" });
  chat.askCommand("git status");
  await world.post("git status", /Allowed once/);
  chat.say("A reply");
  chat.finish();
  await world.post("**Done**");
  chat.prompt("Typed by hand");
  chat.askCommand("sudo make open");
  chat.askCommand("sudo make held");
  chat.askQuestions([{ question: "Which database?", options: ["SQLite"] }]);
  await world.card("Which database?");
  discord.say(world.projectChannels()[0]!.id, "A draft");
  await expect.poll(() => discord.messages().flatMap(({ buttons }) => buttons)).toContain("Start");
  await bridge.stop();
  await discord.click(await world.card("make held"), "Allow once");
  await world.card("make held", /offline/);
  await run("ask", { prompt: "A queued prompt" });
  await world.post("A queued prompt", /Waiting for the machine/);

  const pairing = readPairing(machine.home)!;
  const { id: workspace, project } = workspaceAt(FOLDER, pairing.machine);
  const ref = { workspace, agent: "antigravity" };
  const log = { info() {}, warn() {} };
  const about = { ref: { ...ref, conversation: chat.id }, title: "", agentName: "Antigravity" };
  const journal = new Journal(machine.home, pairing.machine, project.project, log);
  journal.append({ type: "said", ...about, key: "late", text: "A journalled reply" });
  writeOtherFiles(machine.home);

  const token = await tokenFor(world, "sold");
  await rawBridge(world, token, { project: project.project, hello: false });
  const headers = { authorization: `Bearer ${token}` };
  await fetch(`${world.url}/v1/machine`, { method: "DELETE", headers });
  discord.inject({
    match: ({ path }) => path.includes(`/${channelId}/messages`),
    times: Infinity,
    fault: { kind: "rateLimit", retryAfter: 3600 },
  });
  await run("ask", { prompt: "A prompt whose receipt Discord holds up" });
  await world.command("back");
  let relay = await dump(world, project.project);
  // A table that stays empty here needs a part in the scene.
  await expect
    .poll(async () => {
      relay = await dump(world, project.project);
      return tablesOf(relay).filter(([, rows]) => rows.length === 0);
    })
    .toEqual([]);

  const files = readdirSync(machine.home, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => join(parentPath, name))
    .map((file) => [relative(machine.home, file), JSON.parse(readFileSync(file, "utf8"))]);
  const sent = wire.frames.filter(({ text }) => text.startsWith("{"));
  const recorded = {
    relay: { at: Date.now(), owner: discord.owner.id, ...relay },
    machine: Object.fromEntries(files),
    frames: [...sent.map(({ text }) => JSON.parse(text)), ...otherFrames(ref)],
    schemas: describeSchemas(SCHEMAS),
    surface: await surfaceOf(await startWorld({ instruments: true, wrapper: ARCHIVE })),
  };
  const folder = join(import.meta.dirname, RECORD!);
  mkdirSync(folder);
  for (const [name, value] of Object.entries(recorded)) {
    const text = (name === "relay" ? JSON.stringify(value, undefined, 1) : byLine(value))
      .replaceAll(machine.home, "/home/user/.gravity-relay")
      .replaceAll(wire.url, "https://relay.invalid");
    writeFileSync(join(folder, `${name}.json`), `${text}\n`);
  }
});
