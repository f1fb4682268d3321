import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, realpathSync, statfsSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { expect, onTestFinished } from "vitest";

export const ROOT = resolve(import.meta.dirname, "../..");

const MEMORY = "/dev/shm";
const room = existsSync(MEMORY) && statfsSync(MEMORY);

/** For what is synced at each write, which on a disk takes much of a test's time. */
export const quickFolder = () =>
  tempFolder(room && room.bavail * room.bsize > 2 ** 30 ? MEMORY : undefined);

export function tempFolder(parent = tmpdir()) {
  const folder = realpathSync(mkdtempSync(join(parent, "gravity-relay-test-")));
  // A process that is still ending may write there. Only this form lists the folder again on a retry.
  onTestFinished(() => rm(folder, { recursive: true, force: true, maxRetries: 5 }));
  return folder;
}

/** Runs the built command, with a fresh home and none of this shell's settings. */
export function runCli(args: string[], { env = {}, cwd = tempFolder(), input = "" } = {}) {
  const child = spawn(process.execPath, [join(ROOT, "dist/bin.cjs"), ...args], {
    cwd,
    env: { PATH: process.env.PATH, HOME: cwd, USERPROFILE: cwd, ...env },
  });
  child.stdin.end(input);
  const run = {
    pid: child.pid!,
    output: "",
    exited: once(child, "close").then(([code]) => code),
    kill: (signal: NodeJS.Signals) => child.kill(signal),
    async printed(pattern: RegExp) {
      await expect.poll(() => run.output).toMatch(pattern);
      return pattern.exec(run.output)!;
    },
  };
  for (const stream of [child.stdout, child.stderr]) {
    stream.on("data", (chunk) => (run.output += chunk));
  }
  onTestFinished(async () => {
    child.kill("SIGTERM");
    await run.exited;
  });
  return run;
}

export async function cli(...args: Parameters<typeof runCli>) {
  const run = runCli(...args);
  return { code: await run.exited, output: run.output };
}

function processes() {
  const table = execFileSync("ps", ["-A", "-o", "pid=,ppid=,stat=,args="], { encoding: "utf8" });
  return table.split("\n").flatMap((line) => {
    const [pid, ppid, state = "Z", ...args] = line.trim().split(/\s+/);
    return state.startsWith("Z") ? [] : [{ pid: Number(pid), ppid: Number(ppid), args }];
  });
}

export function workerdChildrenOf(parent: number) {
  return processes()
    .filter(({ ppid, args }) => ppid === parent && args.join(" ").includes("workerd"))
    .map(({ pid }) => pid);
}

export function childrenOf(parent: number) {
  return processes().flatMap(({ pid, ppid }) => (ppid === parent ? pid : []));
}

export function isRunning(pid: number) {
  return processes().some((row) => row.pid === pid);
}
