// What a hook costs its agent, beside a bare Node. Run `npm run build` first.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { Desk } from "../bridge/agents/hooks/desk.ts";
import { commandFor, installLauncher } from "../bridge/agents/hooks/install/launcher.ts";
import { claudeHooks } from "../bridge/agents/known/claude-hooks.ts";
import { claude } from "../bridge/agents/known/claude.ts";
import { Folders } from "../bridge/state/folders.ts";

const ROUNDS = 100;
const folder = realpathSync(mkdtempSync(join(tmpdir(), "gravity-relay-bench-")));
const stateHome = join(folder, "state");
const env = { HOME: folder, GRAVITY_RELAY_HOME: stateHome };
new Folders(stateHome).set(folder, true);
installLauncher(stateHome, resolve("dist/hook.cjs"));

let heard = 0;
const quiet = (): void => {};
const desk = new Desk(
  {
    agent: claude,
    user: { home: folder, env },
    folder,
    stateHome,
    log: { info: quiet, warn: console.error },
    onWaiting: quiet,
    onMissing: quiet,
    onEvent: quiet,
    onHealth: quiet,
    onProgress: () => void (heard += 1),
    caughtUp: async () => {},
  },
  claudeHooks,
);

const call = { session_id: "bench", hook_event_name: "PreToolUse", tool_name: "Bash" };
const inputIn = (cwd: string): string =>
  JSON.stringify({ ...call, cwd, tool_input: { command: "ls" } });
const installed = commandFor(stateHome, claude.id);
const cases = [
  { name: "node -e 0", command: `"${process.execPath}" -e 0`, cwd: folder },
  { name: "installed hook, with a bridge", command: installed, cwd: folder },
  { name: "installed hook, with none", command: installed, cwd: tmpdir() },
  {
    name: "gravity-relay hook, with a bridge",
    command: `"${process.execPath}" dist/bin.cjs hook ${claude.id}`,
    cwd: folder,
  },
].map((each) => ({ ...each, times: new Array<number>() }));

// In turns, so that a change in the machine's load falls on all alike.
for (let round = 0; round < ROUNDS; round += 1) {
  for (const { command, cwd, times } of cases) {
    const start = performance.now();
    const child = spawn(command, { shell: true, env });
    child.stdin.on("error", quiet).end(inputIn(cwd));
    await once(child, "exit");
    times.push(performance.now() - start);
  }
}
desk.stop();
rmSync(folder, { recursive: true });
if (heard !== 2 * ROUNDS) throw new Error(`The bridge heard ${heard} of ${2 * ROUNDS} calls.`);

const medians = cases.map(({ times }) => times.toSorted((a, b) => a - b)[ROUNDS / 2] ?? NaN);
for (const [index, { name }] of cases.entries()) {
  const [median = NaN, bare = NaN] = [medians[index], medians[0]];
  console.log(
    `${name.padEnd(36)}${median.toFixed(1).padStart(7)} ms  ${(median / bare).toFixed(2)}x`,
  );
}
