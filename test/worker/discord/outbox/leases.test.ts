// Projects call Discord without asking the gate, and all together still keep its global limit.
import { expect, it } from "vitest";
import { rawBridge, tokenFor, waiting } from "../../../support/raw-bridge.ts";
import { startWorld } from "../../../support/world.ts";

it("a lease outlasts hibernation, and another project's global 429 ends it", async () => {
  const world = await startWorld({ instruments: true });
  const { discord } = world;
  const token = await tokenFor(world);
  const [one, other] = await Promise.all(
    ["1", "2"].map((digit) => rawBridge(world, token, { project: digit.repeat(32) })),
  );
  const counted = async (name: string) => (await world.usage()).by.objectRequests[name];
  // Making the channels can leave too little of the burst for a lease, so each asks twice.
  for (const command of ["make ready", "make first"]) {
    for (const bridge of [one!, other!]) bridge.send(waiting(command));
    await expect.poll(() => world.cards(command)).toHaveLength(2);
    await world.advance(15_000);
  }

  const asked = await counted("Reader.enter");
  one!.send(waiting("make second"));
  await world.card("make second");
  expect(await counted("Reader.enter")).toBe(asked);

  const fault = { kind: "rateLimit", retryAfter: 20, global: true } as const;
  discord.inject({ match: ({ method }) => method === "POST", fault });
  one!.send(waiting("make third"));
  await expect.poll(() => counted("Project.recallLease")).toBe(2);
  const calls = discord.calls.length;
  world.relayLog.length = 0;
  other!.send(waiting("make fourth"));
  await expect.poll(() => world.relayLog.join()).toMatch(/2{32}[^}]*"limited"/);
  expect(discord.calls).toHaveLength(calls);

  await world.advance(21_000);
  await expect.poll(() => world.cards("make")).toHaveLength(7);
});

it("a short global 429 is waited out for a second, in which calls in flight come back", async () => {
  const world = await startWorld();
  const bridge = await rawBridge(world, await tokenFor(world));
  const fault = { kind: "rateLimit", retryAfter: 0.05, global: true } as const;
  world.discord.inject({ match: ({ method }) => method === "POST", fault });
  bridge.send(waiting("make first"));
  await world.card("make first");
  const { calls } = world.discord;
  const refused = calls.findIndex(({ status }) => status === 429);
  expect(calls[refused + 1]!.time - calls[refused]!.time).toBeGreaterThanOrEqual(1000);
});
