import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { beforeAll, expect, it } from "vitest";
import { pair } from "../bridge/pair.ts";
import { Folders } from "../bridge/state/folders.ts";
import { readPairing } from "../bridge/state/pairing.ts";
import { VERSION } from "../protocol/version.ts";
import { installStandIns } from "./support/acp.ts";
import { answersTo, makeFolder, simulate } from "./support/desk.ts";
import { installVsix, openWindow, type WindowOptions } from "./support/editor.ts";
import { tempFolder } from "./support/process.ts";
import { startWorld } from "./support/world.ts";

const PASTE = /^Pair with/;
const CONFIRM = /^Pair this machine/;
const ENABLE = /^Enable Gravity Relay for shop/;

let extension: string;

beforeAll(async () => {
  const folder = mkdtempSync(join(tmpdir(), "gravity-relay-test-"));
  extension = await installVsix(folder);
  return () => rmSync(folder, { recursive: true, force: true });
});

async function startScene({ paired = true, enabled = true } = {}) {
  const world = await startWorld();
  const home = tempFolder();
  const state = join(home, ".gravity-relay");
  const folder = makeFolder();
  const folders = new Folders(state);
  const sim = await simulate({ folders: [folder] });
  if (paired) await pair(state, await world.pairingLink(), async () => true, "laptop");
  if (enabled) folders.set(folder, true);
  const open = (options?: Partial<WindowOptions>) =>
    openWindow(extension, { home, folders: [folder], hub: sim.exports, ...options });
  return { world, state, folder, folders, sim, open };
}

it("the package pairs, enables a folder and relays an approval with only vscode and Node's built-ins", async () => {
  const { world, sim, open } = await startScene({ paired: false, enabled: false });
  const window = open();
  expect(await window.shows("not paired")).toMatchObject({ command: "gravityRelay.pair" });
  expect(window.dialogs).toEqual([]);

  void window.run("pair");
  await window.answer(PASTE, `gravity-relay pair ${await world.pairingLink()}`);
  await window.answer(CONFIRM, "Yes");
  await window.shows("off");
  await window.answer(ENABLE, "Enable");
  expect(await window.shows("connected")).toMatchObject({ warns: false });
  expect(await world.command("machines")).toContain(`online, version \`${VERSION}\``);

  const wait = sim.conversation().askCommand("npm test");
  await window.shows("1 waiting");
  await world.discord.click(await world.card("npm test"), "Allow once");
  await world.card("npm test", /Allowed once/);
  await window.shows("connected");
  expect(wait.commandsRun).toEqual(["npm test"]);
  expect(answersTo(sim)).toHaveLength(1);
  expect(window.statuses.map((status) => status?.text)).toContain("$(sync~spin) Relay: connecting");
  expect(window.log.join("\n")).not.toContain(sim.csrfToken);
  expect(window.statuses.filter((status) => status?.warns)).toEqual([]);
  expect(window.settingsRead).toEqual([]);

  const manifest = JSON.parse(readFileSync(join(extension, "package.json"), "utf8"));
  expect(manifest.version).toBe(VERSION);
  expect(manifest.contributes.commands).toMatchObject(
    Object(await window.commands()).map((command: string) => ({ command })),
  );

  await world.killRelay();
  expect(await window.shows("offline")).toMatchObject({ warns: true });
});

it("Pair shows the relay, server and owners, and No changes nothing and leaves the link unspent", async () => {
  const { world, state, open } = await startScene({ paired: false, enabled: false });
  const link = await world.pairingLink();
  const window = open();

  const declined = window.run("pair");
  await window.answer(PASTE, link);
  const { modal, detail } = await window.answer(CONFIRM);
  await declined;
  expect(modal).toBe(true);
  expect(detail).toContain(`Relay: ${world.url}\n`);
  expect(detail).toMatch(new RegExp(`Discord server: .+${world.discord.guildId}`));
  expect(detail).toMatch(new RegExp(`Owners: .+${world.discord.owner.id}`));
  expect(readdirSync(join(state, ".."))).toEqual([]);
  expect(await world.command("machines")).toContain("No machine is paired");

  const accepted = window.run("pair");
  await window.answer(PASTE, link);
  await window.answer(CONFIRM, "Yes");
  await accepted;
  expect(readPairing(state)?.relay).toBe(world.url);

  void window.run("pair");
  await window.answer(PASTE, link);
  expect(await window.answer(/used|expired/)).toMatchObject({ kind: "error" });
});

it("a folder is asked about once, and a No is remembered and sends nothing", async () => {
  const { world, sim, open } = await startScene({ enabled: false });
  sim.conversation().askCommand("cat notes.txt");
  const first = open();
  await first.shows("off");
  await first.settle();
  await first.answer(ENABLE, "Not This Folder");
  await first.settle();
  expect(first.dialogs).toHaveLength(1);
  await first.close();

  const second = open();
  await second.shows("off");
  await second.settle();
  expect(second.dialogs).toEqual([]);
  expect(sim.calls).toEqual([]);
  expect(await world.command("status")).toContain("No folder is enabled");

  // The status bar runs this command, so it must ask before it sends anything.
  void second.run("enableFolder");
  await second.answer(ENABLE, "Enable");
  await world.card("cat notes.txt");
  await second.run("disableFolder");
  await second.shows("off");
});

it("a window with no folder shows nothing, asks nothing and registers no project", async () => {
  const { world, sim, open } = await startScene();
  sim.conversation().askCommand("npm test");
  const window = open({ folders: [] });
  await window.settle();
  await window.close();

  expect(window.statuses.filter(Boolean)).toEqual([]);
  expect(window.dialogs).toEqual([]);
  expect(window.log).toEqual([`[info] Gravity Relay ${VERSION}`]);
  expect(sim.calls).toEqual([]);
  expect(await world.command("status")).toContain("No folder is enabled");
  expect(world.projectChannels()).toEqual([]);
});

it("a blank GRAVITY_RELAY_HOME falls through to the home folder, and no setting is read", async () => {
  const { open } = await startScene();
  const windows = ["", "  "].map((blank) => open({ env: { GRAVITY_RELAY_HOME: blank } }));
  const elsewhere = open({ env: { GRAVITY_RELAY_HOME: tempFolder() } });

  await elsewhere.shows("not paired");
  for (const window of windows) {
    await window.shows("connected");
    expect(readdirSync(window.cwd)).toEqual([]);
    expect(window.settingsRead).toEqual([]);
  }
  // Nor on a path that this test does not take.
  expect(readFileSync(join(extension, "extension.cjs"), "utf8")).not.toContain("getConfiguration");
});

it("a failing read of the agent reaches the log, and the status bar keeps the last good read", async () => {
  const { sim, open } = await startScene();
  const window = open();
  await window.shows("connected");

  const fault = { status: 200, body: "[]" };
  const mend = sim.inject({ method: "GetAllCascadeTrajectories", times: Infinity, fault });
  sim.dropStreams();
  const status = await window.shows("no agent");
  expect(status).toMatchObject({ warns: true, command: "gravityRelay.showLog" });
  expect(status.tooltip).toMatch(/could not be listed.*\nAntigravity last read at \d/);
  expect(window.log).toContainEqual(expect.stringMatching(/^\[warning].*could not be listed/));

  mend();
  await window.shows("connected");
});

it("a revoked machine gets exactly one error for all its projects, which offers to pair again", async () => {
  const { world, state, folder, folders, open } = await startScene();
  const other = makeFolder("blog");
  folders.set(other, true);
  const window = open({ folders: [folder, other] });
  await window.shows("connected");

  const { message } = await world.discord.command("machines");
  await world.discord.select(message!, [readPairing(state)!.machine]);
  const status = await window.shows("pair again");
  expect(status).toMatchObject({ warns: true, command: "gravityRelay.pair" });
  await window.settle();
  await window.settle();
  expect(window.dialogs).toMatchObject([{ kind: "error" }]);

  await window.answer(/revoked.*\/pair/, "Pair Again");
  await window.answer(PASTE, await world.pairingLink());
  await window.answer(CONFIRM, "Yes");
  await window.answer(/^Replace the current pairing/, "Yes");
  await window.shows("connected");
  expect(window.dialogs.filter(({ kind }) => kind === "error")).toHaveLength(1);
});

it("a damaged pairing file is named in the status bar", async () => {
  const home = tempFolder();
  const file = join(home, ".gravity-relay", "pairing.json");
  mkdirSync(join(file, ".."));
  writeFileSync(file, "{");
  const window = openWindow(extension, { home, folders: [makeFolder()] });
  expect((await window.shows("pair again")).tooltip).toContain(`${file} is damaged`);
  expect(window.dialogs).toEqual([]);
});

it("the package starts a terminal agent from Discord, which ends with the window", async () => {
  const { world, open } = await startScene();
  const standIn = await installStandIns(["cline"]);
  const window = open({ env: standIn.user.env });
  const asked = { focused: "agent", options: { agent: "cline" } };
  await expect
    .poll(async () => (await world.discord.autocomplete("new", asked)).choices)
    .toHaveLength(1);
  await world.discord.command("new", { options: { agent: "cline", prompt: "Build it" } });
  const peer = await standIn.prompted("Build it");
  const request = peer.askCommand("make all");
  await world.discord.click(await world.card("make all"), "Allow once");
  await world.card("make all", /Allowed once/);
  expect(request.answers()).toEqual(["allow_once"]);
  await window.close();
  await expect.poll(() => peer.closed).toBe(true);
});
