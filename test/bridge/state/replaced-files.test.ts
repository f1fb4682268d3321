// How long the copy of a file that was written over is kept.
import { existsSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { removeState } from "../../../bridge/admin/remove-state.ts";
import { Bridge } from "../../../bridge/bridge.ts";
import { savePairing } from "../../../bridge/state/pairing.ts";
import { keepReplaced } from "../../../bridge/state/replaced-files.ts";
import { DAY_MS } from "../../../protocol/limits.ts";
import { quickFolder } from "../../support/process.ts";

it("a copy lasts 30 days, and goes with uninstall", async () => {
  const home = join(quickFolder(), "state");
  const [recent, old] = [29, 31].map((days) => {
    const copy = keepReplaced(home, "cart.js", Buffer.from("my own work\n"));
    const at = new Date(Date.now() - days * DAY_MS);
    utimesSync(copy, at, at);
    return copy;
  });
  // No folder is enabled, so the bridge calls no relay.
  const relay = "https://relay.invalid";
  savePairing(home, { relay, machine: "m", token: "t", name: "m", digestKey: "k".repeat(32) });
  const bridge = new Bridge({ home, agents: [], log: { info: () => {}, warn: () => {} } });
  onTestFinished(() => bridge.stop());
  await expect.poll(() => existsSync(old!)).toBe(false);
  expect(existsSync(recent!)).toBe(true);

  await bridge.stop();
  removeState(home);
  expect(existsSync(recent!)).toBe(false);
});
