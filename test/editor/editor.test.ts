import { expect, it } from "vitest";
import { makeFolder, simulate } from "../support/desk.ts";
import { startWorld } from "../support/world.ts";
import { startCodeServer } from "./code-server.ts";
import { openPhone } from "./window.ts";

it("the VSIX pairs, and relays an approval", async () => {
  const world = await startWorld();
  const folder = makeFolder();
  const sim = await simulate({ folders: [folder] });
  const editor = await startCodeServer({ sims: [sim] });
  const window = await editor.open(folder);
  await window.shows("not paired");

  await window.command("Gravity Relay: Pair");
  await window.picker.getByPlaceholder("gravity-relay pair").fill(await world.pairingLink());
  await window.page.keyboard.press("Enter");
  await window.answer("Pair this machine?", "Yes");
  await window.answer("Enable Gravity Relay for shop", "Enable");
  await window.shows("connected");

  const wait = sim.conversation().askCommand("npm test");
  await window.shows("1 waiting");
  await window.shoot("waiting");
  const phone = await openPhone(editor.context, world.discord);
  await phone.tap("npm test", "Allow once");
  await world.card("npm test", /Allowed once/);
  expect(wait.commandsRun).toEqual(["npm test"]);
});
