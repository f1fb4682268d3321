import { readdirSync, readFileSync, statSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { setImmediate as nextTurn } from "node:timers/promises";
import { orUndefined } from "../../../protocol/parse.ts";
import { statusFromColumns, type ProcessRow, type ProcessStatus } from "./status.ts";

// Reading every process at once could use up the editor's file descriptors.
const BATCH_SIZE = 32;

/** Reading command lines is most of a scan, so each is kept until its process calls `exec`. */
let commandLines = new Map<string, string>();

export async function linuxProcesses(): Promise<ProcessRow[]> {
  const pids = allPids();
  const rows: ProcessRow[] = [];
  const seen = new Map<string, string>();
  for (let start = 0; start < pids.length; start += BATCH_SIZE) {
    // A read fails if its process ends meanwhile.
    const batch = pids
      .slice(start, start + BATCH_SIZE)
      .map((pid) => readRow(pid, seen).catch(() => []));
    rows.push(...(await Promise.all(batch)).flat());
    await nextTurn();
  }
  commandLines = seen;
  return rows;
}

export function linuxStatus(pid: number): ProcessStatus | undefined {
  const [command, started, ...columns] = readStat(pid, [2, 22, 1, 4, 5, 8, 7, 3]);
  return statusFromColumns(columns, started, command ?? "");
}

export function linuxParents(): ProcessStatus[] {
  return allPids().flatMap((pid) => linuxStatus(pid) ?? []);
}

function allPids(): number[] {
  return readdirSync("/proc").map(Number).filter(Number.isInteger);
}

async function readRow(pid: number, seen: Map<string, string>): Promise<ProcessRow[]> {
  if (statSync(`/proc/${pid}`).uid !== process.getuid?.()) return [];
  const [command, ppid, started, argsFrom, argsTo] = readStat(pid, [2, 4, 22, 48, 49]);
  const key = [pid, command, started, argsFrom, argsTo].join();
  // Unlike the other files, which the kernel answers from memory, this one can block.
  const cmdline = commandLines.get(key) ?? (await readFile(`/proc/${pid}/cmdline`, "utf8"));
  // Without the arguments' addresses, an `exec` could go unnoticed.
  if (cmdline === "" || Number(argsTo) > 0) seen.set(key, cmdline);
  // Zombies and kernel threads have no command line.
  if (cmdline === "") return [];
  return [{ pid, ppid: Number(ppid), argv: cmdline.replace(/\0$/, "").split("\0") }];
}

/** The fields with those numbers in proc(5), or none if the process has ended. */
function readStat(pid: number, numbers: number[]): (string | undefined)[] {
  const stat = orUndefined(() => readFileSync(`/proc/${pid}/stat`, "utf8"));
  if (stat === undefined) return [];
  // The command's name, in brackets, may itself hold spaces and brackets.
  const [, id, command, rest = ""] = /^(\d+) \((.*)\) (.*)$/s.exec(stat) ?? [];
  const fields = [id, command, ...rest.split(" ")];
  return numbers.map((number) => fields[number - 1]);
}
