import { readFileSync, statSync } from "node:fs";
import { readdir, readFile, readlink } from "node:fs/promises";
import { setImmediate as nextTurn } from "node:timers/promises";
import type { ProcessRow } from "./types.ts";

// Reading every process at once could use up the editor's file descriptors.
const BATCH_SIZE = 32;
const LISTEN_STATE = "0A";
// 127.0.0.1, its IPv6 mapping and the wildcards, as little-endian kernels print them.
const REACHABLE = /^(?:(?:0{16}FFFF0000)?0100007F|0+):([0-9A-F]{4})$/;

/** The last scan's command lines, by what an `exec` would change. Reading them is most of a scan. */
let commandLines = new Map<string, string>();

export async function linuxProcesses(): Promise<ProcessRow[]> {
  const pids = (await readdir("/proc")).filter((name) => /^\d+$/.test(name)).map(Number);
  const rows: ProcessRow[] = [];
  const seen = new Map<string, string>();
  for (let start = 0; start < pids.length; start += BATCH_SIZE) {
    const batch = await Promise.all(
      pids.slice(start, start + BATCH_SIZE).map((pid) => readProcess(pid, seen)),
    );
    rows.push(...batch.flat());
    await nextTurn();
  }
  commandLines = seen;
  return rows;
}

export async function linuxPorts(pid: number): Promise<number[]> {
  const folder = `/proc/${pid}/fd`;
  const descriptors = await readdir(folder);
  const open = new Set(
    await Promise.all(descriptors.map((fd) => readlink(`${folder}/${fd}`).catch(() => ""))),
  );
  // Our own tables, not the pid's: a port in another network namespace is not on our loopback.
  const tables = await Promise.all([
    readFile("/proc/net/tcp", "utf8"),
    readFile("/proc/net/tcp6", "utf8").catch(() => ""),
  ]);
  return tables
    .flatMap((table) => table.split("\n"))
    .flatMap((line) => {
      const [, local = "", , state, , , , , , inode] = line.trim().split(/\s+/);
      const port = REACHABLE.exec(local)?.[1];
      const listening = state === LISTEN_STATE && open.has(`socket:[${inode}]`);
      return listening && port !== undefined ? [Number.parseInt(port, 16)] : [];
    });
}

async function readProcess(pid: number, seen: Map<string, string>): Promise<ProcessRow[]> {
  try {
    // The kernel answers these two from memory. A command line can block, so that read is not sync.
    if (statSync(`/proc/${pid}`).uid !== process.getuid?.()) return [];
    const status = readFileSync(`/proc/${pid}/stat`, "utf8");
    // The name in brackets may itself hold spaces and brackets. Field 3 of proc(5) follows it.
    const nameEnd = status.lastIndexOf(")");
    const fields = status.slice(nameEnd + 2).split(" ");
    const [ppid, startedAt, argsFrom, argsTo] = [4, 22, 48, 49].map((field) => fields[field - 3]);
    const key = [status.slice(0, nameEnd), startedAt, argsFrom, argsTo].join();
    const cmdline = commandLines.get(key) ?? (await readFile(`/proc/${pid}/cmdline`, "utf8"));
    // Without the arguments' addresses, an `exec` could go unnoticed.
    if (cmdline === "" || Number(argsTo) > 0) seen.set(key, cmdline);
    // Zombies and kernel threads have no command line.
    if (cmdline === "") return [];
    return [{ pid, ppid: Number(ppid), argv: cmdline.replace(/\0$/, "").split("\0") }];
  } catch {
    // It ended while we were reading.
    return [];
  }
}
