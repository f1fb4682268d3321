// A runaway is slowed and reported, and the other projects do not pay for it.
import { expect, it } from "vitest";
import { startDesk } from "./support/desk.ts";
import { startProject } from "./support/policy.ts";
import { rawBridge, tokenFor, waiting } from "./support/raw-bridge.ts";

const DAY = 86_400_000;
const QUOTA = 3000;

it("past 2,000 frames in a minute a project is told to wait, once", async () => {
  const scene = await startProject({ instruments: true });
  const bridge = scene.bridge();
  for (let sent = 0; sent < 2050; sent++) bridge.send({ type: "later", id: `f${sent}` });
  await bridge.closed;
  expect(bridge.of("ack").length).toBeGreaterThan(1990);
  expect(bridge.of("ack").length).toBeLessThan(2000);
  expect(bridge.of("slow")[0].ms).toBeLessThanOrEqual(60_000);
  await expect
    .poll(() => scene.notices("too much in one minute"))
    .toMatchObject([{ pinged: [scene.discord.owner.id] }]);

  await scene.advance(60_000);
  await scene.reconnect();
  await scene.decisions(waiting("again"));
  await scene.card("again");
});

it("runaways get less and less of the day's quota, and never all of it", async () => {
  const scene = await startProject({ instruments: true, settings: { DAILY_QUOTA: String(QUOTA) } });
  await scene.advance(DAY - (scene.now() % DAY));
  const run = async (project: string) => {
    const bridge = await rawBridge(scene.world, scene.token, { project });
    const { ref, title, agentName } = waiting("");
    let sent = 0;
    const say = () => {
      const id = String(sent++);
      bridge.send({ type: "said", id, key: id, ref, title, agentName, text: "Again" });
    };
    bridge.socket.on("message", () => sent < 1000 && say());
    say();
    await bridge.closed;
    expect(bridge.of("slow")[0].ms).toBeGreaterThan(590_000);
    return sent;
  };
  const [first, second] = [await run("b".repeat(32)), await run("c".repeat(32))];
  expect(second).toBeLessThan(first);
  // All that was taken is posted, so the rows that this costs are counted too.
  await expect
    .poll(() => scene.posts("Again").length, { interval: 250 })
    .toBeGreaterThan(first + second - 6);
  const { rowsWritten } = await scene.usage();
  expect(rowsWritten).toBeGreaterThan(QUOTA / 3);
  expect(rowsWritten).toBeLessThan(QUOTA);

  // It is remembered across hibernation, and a quiet project goes on as ever.
  await scene.advance(11_000);
  expect((await scene.command("status")).match(/share of today's quota/g)).toHaveLength(2);
  await scene.reconnect();
  await scene.discord.click(scene.first, "Allow once");
  await scene.bridge().next("decision");
  await scene.advance(DAY);
  expect(await scene.command("status")).not.toMatch(/slowed/);
});

it("one machine cannot get around that with more projects, or with checkups", async () => {
  const scene = await startProject({ instruments: true });
  await scene.advance(DAY - (scene.now() % DAY) + DAY);
  const join = (number: number, token = scene.token) =>
    rawBridge(scene.world, token, { project: String(number).padStart(32, "0"), hello: false });
  await Promise.all(Array.from({ length: 50 }, (_, number) => join(number)));
  await expect(join(50)).rejects.toThrow(/429/);
  await join(0);
  await join(50, await tokenFor(scene.world, "another"));

  const headers = { authorization: `Bearer ${scene.token}` };
  const checkup = async () => (await fetch(`${scene.url}/v1/checkup`, { headers })).status;
  const statuses = [await checkup()];
  // In tens, and ending at their first call, so that none has to wait at the gate.
  const match = ({ path }: { path: string }) => path === "/applications/@me";
  scene.discord.inject({ match, times: Infinity, fault: { kind: "status", status: 503 } });
  while (statuses.length <= 100) {
    await scene.advance(1100);
    statuses.push(...(await Promise.all(Array.from({ length: 10 }, checkup))));
  }
  expect(statuses.filter((status) => status !== 200)).toEqual([429]);

  await scene.advance(DAY);
  expect(await checkup()).toBe(200);
  await join(50);
});

it("a bridge that is slowed says why, waits, and loses nothing", async () => {
  const desk = await startDesk({
    instruments: true,
    settings: { DAILY_QUOTA: "1000" },
    timing: { tickMs: 50 },
  });
  await desk.advance(DAY - (desk.now() % DAY));
  const isSlowed = () => JSON.stringify(desk.bridge.status().state).includes("is slowed");
  let asked = 0;
  let open = 1;
  while (!isSlowed() && asked < 100) {
    const wait = desk.chat.askCommand(`make ${asked++};`);
    await expect.poll(() => isSlowed() || desk.cards("make").length === asked).toBe(true);
    // Checking dozens of open cards could use up the next day's share of so small a quota.
    if (isSlowed()) open += 1;
    else wait.answerAtDesk(true);
  }
  desk.chat.askCommand("make last");
  const { requests } = await desk.counts();
  await expect.poll(() => desk.bridge.status().openRequests).toBe(open);
  expect(await desk.command("status")).toMatch(/offline[^]*is slowed/);
  expect([isSlowed(), (await desk.counts()).requests]).toEqual([true, requests + 1]);

  await desk.advance(DAY);
  await expect.poll(() => desk.cards("make")).toHaveLength(asked + 1);
  await expect.poll(() => desk.cards("Expires")).toHaveLength(open);
});
