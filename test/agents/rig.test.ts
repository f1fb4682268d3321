import { expect, it } from "vitest";
import { CHOSEN, startRig } from "./rig/index.ts";

it.runIf(CHOSEN.includes("claude"))("the real Claude Code hears the scripted model", async () => {
  const rig = await startRig("claude");
  await rig.connect();
  expect(await rig.run("sh", "-c", "claude -p 'SAY[hello there]' </dev/null")).toBe(
    "hello there\n",
  );
});
