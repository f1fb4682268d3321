import events from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, it, onTestFinished } from "vitest";
import type { Agent } from "../../../bridge/agents/adapter.ts";
import { antigravity } from "../../../bridge/agents/antigravity/index.ts";
import { isHealthy } from "../../../bridge/doctor/checks.ts";
import { diagnose, doctorReportOf, type DoctorOptions } from "../../../bridge/doctor/index.ts";
import { shapeOf } from "../../../bridge/agents/antigravity/rpc/reply-shapes.ts";
import { revoke } from "../../../bridge/connection/pair.ts";
import { openSocket } from "../../../bridge/api/relay.ts";
import { Folders } from "../../../bridge/state/folders.ts";
import { readPairing, type Pairing } from "../../../bridge/state/pairing.ts";
import { workspaceAt } from "../../../bridge/workspace/identity.ts";
import { SLASH_COMMANDS } from "../../../worker/discord/inbound/slash-commands.ts";
import { hostOf, makeFolder, pairMachine, ready, simulate } from "../../support/desk.ts";
import { cli, tempFolder } from "../../support/process.ts";
import { startWorld } from "../../support/world.ts";

/** Each link that is not well, with what doctor says of it. All must come with a remedy. */
async function broken(options: DoctorOptions) {
  const { checks } = await diagnose(options);
  const bad = checks.filter(({ state }) => state === "failed" || state === "degraded");
  expect([isHealthy(checks), bad.filter(({ remedy }) => !remedy)]).toEqual([bad.length === 0, []]);
  return Object.fromEntries(bad.map((it) => [it.name, `${it.state}: ${it.detail} ${it.remedy}`]));
}
const only = (name: string, said: RegExp) => ({ [name]: expect.stringMatching(said) });

it("breaking each link in turn makes doctor name that link, and no other", async () => {
  const world = await startWorld({ settings: { TYPED_MESSAGES: "on" } });
  const { discord } = world;
  const machine = await pairMachine(world);
  const { home } = machine;
  const folder = makeFolder();
  const sim = await simulate({ folders: [folder] });
  const doctor = () => broken({ home, agents: [antigravity(hostOf(sim))] });
  const once = (path: RegExp, status: number, code: number) =>
    discord.inject({
      match: (call) => path.test(call.path),
      fault: { kind: "error", status, code },
    });

  expect(await doctor()).toEqual(only("folders", /No folder is enabled/));
  machine.folders.set(folder, true);
  expect(await doctor()).toEqual(only("bridge", /gravity-relay connect/));
  const bridge = machine.open([folder], hostOf(sim));
  await ready(bridge);
  sim.conversation().askCommand("make");
  await world.card("make");
  // More calls than Discord allows in a second, unless they take their turns.
  const several = await Promise.all(Array.from({ length: 12 }, doctor));
  expect(several).toEqual(several.map(() => ({})));

  once(/applications\/@me/, 401, 0);
  expect(await doctor()).toEqual(only("token", /Reset the token/));

  discord.presetInteractionsUrl("https://other.invalid/secret-path");
  expect(await doctor()).toEqual(only("endpoint", /to https:\/\/other\.invalid, not/));
  await discord.setInteractionsUrl(`${world.url}/interactions`);

  discord.setBotPermission("MANAGE_CHANNELS", false);
  expect(await doctor()).toEqual(only("permissions", /lacks Manage Channels.*oauth2/));
  discord.setBotPermission("MANAGE_CHANNELS", true);
  once(new RegExp(`channels/${world.projectChannels()[0]!.id}$`), 403, 50001);
  expect(await doctor()).toEqual(only("permissions", /channel of shop.*View Channels/));

  discord.setMessageContent(false);
  expect(await doctor()).toEqual(only("intent", /Message Content/));
  discord.setMessageContent(true);

  const register = (commands: unknown) =>
    fetch(
      `${discord.apiBase}/applications/${discord.applicationId}/guilds/${discord.guildId}/commands`,
      {
        method: "PUT",
        headers: {
          authorization: `Bot ${discord.botToken}`,
          "content-type": "application/json",
          "user-agent": "DiscordBot (https://test.invalid, 1)",
        },
        body: JSON.stringify(commands),
      },
    );
  await register(SLASH_COMMANDS.filter(({ name }) => name !== "stop"));
  expect(await doctor()).toEqual(only("commands", /outdated: \/stop\./));
  await register(SLASH_COMMANDS);

  const old = await openAs(readPairing(home)!, folder, "0.0.1");
  expect(await doctor()).toEqual(only("versions", /^degraded.*0\.0\.1/));
  expect(await world.command("machines")).toMatch(/laptop.*outdated/);
  old.terminate();
  const ahead = await openAs(readPairing(home)!, folder, "99.0.0");
  expect(await doctor()).toEqual(only("versions", /Upgrade the relay/));
  await expect.poll(() => world.command("machines")).toMatch(/newer than this relay/);
  ahead.terminate();
  await expect.poll(() => world.command("machines")).not.toMatch(/outdated|newer/);

  const mend = discord.inject({
    match: ({ method }) => method === "POST",
    times: Infinity,
    fault: { kind: "error", status: 403, code: 50013 },
  });
  sim.conversation().askCommand("stuck");
  await expect.poll(doctor).toEqual(only("delivery", /^degraded: shop/));
  mend();
  await world.command("status");
  await world.card("stuck");

  await sim.stop();
  expect(await doctor()).toEqual(only("Antigravity", /No Antigravity process is running/));
  await sim.start();

  await revoke(home);
  expect(await doctor()).toEqual(only("pairing", /revoked.*\/pair/));
  writeFileSync(join(home, "pairing.json"), "{");
  expect(await doctor()).toEqual(only("pairing", /damaged/));
});

it("a relay that is down, or lacks a setting, is named", async () => {
  const world = await startWorld();
  const { home, folders } = await pairMachine(world);
  folders.set(makeFolder(), true);
  await world.killRelay();
  expect(await broken({ home, agents: [] })).toEqual(only("relay", /Could not reach.*HTTPS_PROXY/));
  await world.restartRelay({ OWNER_IDS: "" });
  expect(await broken({ home, agents: [] })).toEqual(only("relay", /OWNER_IDS is missing/));
});

async function openAs(pairing: Pairing, folder: string, version: string) {
  const { project } = workspaceAt(folder, tempFolder(), pairing.machine);
  const socket = openSocket(pairing, `/v1/connect?${new URLSearchParams(project).toString()}`);
  await events.once(socket, "open");
  socket.send(JSON.stringify({ type: "hello", protocol: 2, version, bridge: "old" }));
  await events.once(socket, "message");
  return socket;
}

async function unpairedDesk(era: "A" | "C") {
  const [home, folder] = [tempFolder(), makeFolder("hush-folder")];
  new Folders(home).set(folder, true);
  const sim = await simulate({ era, folders: [folder] });
  const agent = antigravity(hostOf(sim));
  const check = async (...agents: Agent[]) => {
    const diagnosis = await diagnose({ home, agents: [agent, ...agents] });
    return { ...diagnosis.checks.find(({ name }) => name === agent.name), diagnosis };
  };
  return { sim, folder, agent, check };
}

it.each([
  ["A", /Era A.*no streams.*Read just now/],
  ["C", /Era C.*with streams.*Read just now/],
] as const)("era %s is described, and its report has shapes and no content", async (era, said) => {
  const { sim, check } = await unpairedDesk(era);
  const chat = sim.conversation({ title: "hush title" });
  chat.prompt("hush prompt");
  chat.append("GENERIC", { generic: { args: { hush: "CORTEX_STEP_TYPE_HUSH" }, "/hush": 1 } });
  chat.askCommand("hush command");
  const { state, detail, diagnosis } = await check();
  expect([state, detail]).toEqual(["ok", expect.stringMatching(said)]);
  const report = doctorReportOf(diagnosis);
  for (const kept of ["CORTEX_STEP_STATUS_WAITING", "requestedInteraction", '"era": "']) {
    expect(report).toContain(kept);
  }
  expect(report).not.toMatch(new RegExp(`hush|${sim.csrfToken}|${chat.id}`, "i"));
});

it("steps that no longer parse are degraded, in doctor and in a running adapter", async () => {
  const { sim, folder, agent, check } = await unpairedDesk("C");
  const chat = sim.conversation();
  chat.prompt("Go");
  chat.append("RUN_COMMAND", { status: undefined, state: "CORTEX_STEP_STATE_BLOCKED" });
  const { state, detail, diagnosis } = await check();
  expect([state, detail]).toEqual(["degraded", expect.stringMatching(/1 of 2 .* do not parse/)]);
  expect(doctorReportOf(diagnosis)).toContain('"state": "CORTEX_STEP_STATE_BLOCKED"');

  const nothing = () => {};
  const adapter = agent.start({
    folder,
    stateHome: tempFolder(),
    log: { info: nothing, warn: nothing },
    onWaiting: nothing,
    onMissing: nothing,
    onEvent: nothing,
    onProgress: nothing,
    onHealth: nothing,
  });
  onTestFinished(() => adapter.stop());
  await expect.poll(() => adapter.health().problem).toMatch(/cannot be read/);

  const body = JSON.stringify({ conversations: [] });
  adapter.stop();
  sim.inject({
    method: "GetAllCascadeTrajectories",
    times: Infinity,
    fault: { status: 200, body },
  });
  expect(await check()).toMatchObject({
    state: "degraded",
    detail: expect.stringMatching(/list of conversations/),
  });
});

it("an agent that is not used here fails only while no other works", async () => {
  const { sim, agent, check } = await unpairedDesk("C");
  await sim.stop();
  const other: Agent = {
    ...agent,
    name: "Other",
    examine: async () => ({ state: "ok", detail: "" }),
  };
  expect([(await check()).state, (await check(other)).state]).toEqual(["failed", undefined]);
});

it("no value and no map's key survives in a shape", () => {
  const marked = fc.string().map((text) => `${text}§`);
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 4 },
      marked,
      fc.integer(),
      fc.array(tie("value"), { maxLength: 3 }),
      fc.dictionary(fc.oneof(marked, fc.constant("field")), tie("value"), { maxKeys: 3 }),
    ),
  }));
  const hidden = (it: unknown) => !/[§\d]/.test(JSON.stringify(shapeOf(it)));
  expect(fc.check(fc.property(value, hidden), { seed: 5 }).counterexample).toBeNull();
});

it("the command shows each remedy, fails, and writes its report", async () => {
  const cwd = tempFolder();
  const { code, output } = await cli(["doctor", "--report"], { cwd });
  expect([code, output]).toEqual([1, expect.stringMatching(/FAILED +pairing.*\n +→ Run \/pair/)]);
  const report = JSON.parse(readFileSync(join(cwd, "gravity-relay-report.json"), "utf8"));
  expect(report.checks).toContainEqual({ name: "pairing", state: "failed" });
});
