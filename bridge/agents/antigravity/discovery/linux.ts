import { readdir, readFile, readlink, stat } from "node:fs/promises";
import type { ProcessRow } from "./types.ts";

// Reading every process at once could use up the editor's file descriptors.
const BATCH_SIZE = 32;
const LISTEN_STATE = "0A";
// 127.0.0.1, its IPv6 mapping and the wildcards, as little-endian kernels print them.
const REACHABLE = /^(?:(?:0{16}FFFF0000)?0100007F|0+):([0-9A-F]{4})$/;

export async function linuxProcesses(): Promise<ProcessRow[]> {
  const pids = (await readdir("/proc")).filter((name) => /^\d+$/.test(name)).map(Number);
  const rows: ProcessRow[] = [];
  for (let start = 0; start < pids.length; start += BATCH_SIZE) {
    const batch = await Promise.all(pids.slice(start, start + BATCH_SIZE).map(readProcess));
    rows.push(...batch.flat());
  }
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

async function readProcess(pid: number): Promise<ProcessRow[]> {
  try {
    if ((await stat(`/proc/${pid}`)).uid !== process.getuid?.()) return [];
    const [cmdline, status] = await Promise.all([
      readFile(`/proc/${pid}/cmdline`, "utf8"),
      readFile(`/proc/${pid}/stat`, "utf8"),
    ]);
    // Zombies and kernel threads have no command line.
    if (cmdline === "") return [];
    // The name in brackets may itself hold spaces and brackets.
    const [, ppid] = status.slice(status.lastIndexOf(")") + 2).split(" ");
    return [{ pid, ppid: Number(ppid), argv: cmdline.replace(/\0$/, "").split("\0") }];
  } catch {
    // It ended while we were reading.
    return [];
  }
}
