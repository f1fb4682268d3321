import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { promisify } from "node:util";
import * as z from "zod";

/** With its start time, since process ids are used again. */
export const ProcessId = z.object({ pid: z.int(), started: z.string() });
export type ProcessId = z.infer<typeof ProcessId>;

export interface Process extends ProcessId {
  parent: number;
  command: string;
  /** Undefined if it has none. */
  tty?: string;
  /** It runs, and keys typed in its terminal reach it. */
  foreground: boolean;
}

const SHELL = /^-?(?:[abdkz]|ba|da|fi|t?c|pw)?sh$/;

/** Undefined if it has ended, and always on Windows. */
export async function processOf(pid: number): Promise<Process | undefined> {
  try {
    if (process.platform === "win32") return undefined;
    if (process.platform === "linux") return fromProc(readFileSync(`/proc/${pid}/stat`, "utf8"));
    const columns = "pid=,ppid=,pgid=,tpgid=,tty=,state=,lstart=,comm=";
    const options = { env: { LC_ALL: "C", TZ: "UTC" }, timeout: 5000 };
    const args = ["-o", columns, "-p", String(pid)];
    return fromPs((await promisify(execFile)("/bin/ps", args, options)).stdout);
  } catch {
    return undefined;
  }
}

/** The agent that ran a hook: the first process above it that is not a shell. */
export async function agentAbove(parent: number): Promise<ProcessId | undefined> {
  const found = parent > 1 ? await processOf(parent) : undefined;
  if (found && SHELL.test(found.command)) return agentAbove(found.parent);
  return found && { pid: found.pid, started: found.started };
}

export async function stillRunning({ pid, started }: ProcessId): Promise<Process | undefined> {
  const found = await processOf(pid);
  return found?.started === started ? found : undefined;
}

function fromProc(stat: string): Process | undefined {
  // The command's name may hold spaces and brackets.
  const [, pid, command = "", rest = ""] = /^(\d+) \((.*)\) (.*)$/s.exec(stat) ?? [];
  const fields = rest.split(" ");
  const [state = "", parent, group, , tty, front] = fields;
  const started = fields[19] ?? "";
  return described({ pid, parent, group, front, tty, state, started, command });
}

export function fromPs(line: string): Process | undefined {
  const [pid, parent, group, front, tty, state = "", ...rest] = line.trim().split(/\s+/);
  const [started, command] = [rest.slice(0, 5).join(" "), basename(rest.slice(5).join(" "))];
  return described({ pid, parent, group, front, tty, state, started, command });
}

type Columns = Record<"state" | "started" | "command", string> &
  Record<"pid" | "parent" | "group" | "front" | "tty", string | undefined>;

function described({ state, started, command, tty, ...ids }: Columns): Process | undefined {
  if (started === "" || /^[ZX]/.test(state)) return undefined;
  return {
    pid: Number(ids.pid),
    parent: Number(ids.parent),
    started,
    command,
    tty: /^(?:0|\?+|-)$/.test(tty ?? "0") ? undefined : tty,
    foreground: ids.group === ids.front && !/^t/i.test(state),
  };
}
