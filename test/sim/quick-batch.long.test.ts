import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, it } from "vitest";
import { ROOT } from "../support/process.ts";

/** A seed decides which parts a run has. These have each, and 62 has hours of lost Gateway sessions. */
const SEEDS = [1, 2, 3, 4, 5, 9, 10, 11, 15, 23, 24, 62, 84, 87, 1170, 5566, 8778];

async function simulate(...args: string[]) {
  const command = ["--import", "tsx", "scripts/sim.ts", ...args];
  const run = promisify(execFile)(process.execPath, command, { cwd: ROOT, maxBuffer: 2 ** 26 });
  return (await run.catch((failure) => failure)).stdout;
}

it("a quick batch keeps each promise", async () => {
  const output = await simulate("--seed", SEEDS.join(), "--runs", "1");
  expect(output).not.toMatch(/broke a promise/);
  expect(output).toContain(`${SEEDS.length} runs of 200 steps, 0 failed.`);
});

it("a seed replays exactly, whatever ran before it", async () => {
  const output = await simulate("--seed", "1,2,1", "--runs", "1", "--steps", "40", "--trace");
  const [, first, other, again] = output.split(/^Seed \d+$|^ +\d+  fault/m);
  expect([again === first, other === first]).toEqual([true, false]);
  expect(first).toContain("bridge answers");
});
