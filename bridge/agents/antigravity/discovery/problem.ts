import { uriToPath } from "../paths.ts";
import type { ServerSearch } from "./reach.ts";
import type { Host, DiscoveredServer } from "./types.ts";

const MAX_FOLDERS_NAMED = 3;

/** What one process or daemon file turned out to be, for the folder in question. */
export type ProbeResult =
  | { kind: "server"; server: DiscoveredServer }
  | { kind: "silent"; pid: number }
  | { kind: "elsewhere"; workspaces: string[] }
  | { kind: "main missing" | "foreign" | "stale" };

/** Why no server was found, and what to do about it. */
export function explainNoServer(search: ServerSearch, findings: ProbeResult[]): string {
  const { folder, host } = search;
  const text = reason(search, findings);
  if (host.platform === "win32" && /^[\\/]{2}wsl(?:\$|\.localhost)[\\/]/i.test(folder)) {
    return `${text} This folder is in WSL: if its window is connected to WSL, run Gravity Relay inside WSL too.`;
  }
  if (host.insideWsl) {
    return `${text} From inside WSL, Windows processes are out of sight: reopen the folder in a WSL window, or run Gravity Relay on Windows.`;
  }
  return text;
}

function reason({ folder, scanFailure }: ServerSearch, findings: ProbeResult[]): string {
  if (scanFailure !== undefined) {
    return `Could not list this machine's processes (${scanFailure}), and no daemon file leads to a server for ${folder}. Check that Antigravity has the folder open and that Gravity Relay may list processes.`;
  }
  const silent = findings.find((finding) => finding.kind === "silent");
  if (silent) {
    return `Antigravity's server for ${folder} (pid ${silent.pid}) cannot be reached. It may be starting; if this lasts, reload its window.`;
  }
  if (findings.some(({ kind }) => kind === "main missing")) {
    return `Antigravity has ${folder} open, but its main language server is not running. If this lasts, restart Antigravity.`;
  }
  if (findings.some(({ kind }) => kind === "elsewhere")) {
    return `Antigravity is running, but not for ${folder}. Open this folder in Antigravity.`;
  }
  if (findings.some(({ kind }) => kind === "foreign")) {
    return `No Antigravity editor is running; its terminal CLI and standalone app do not count. Open ${folder} in the Antigravity editor.`;
  }
  return `No Antigravity process is running. Open ${folder} in Antigravity, and trust the folder if it asks.`;
}

/** What Antigravity has open instead, if anything. */
export function describeOtherFolders(host: Host, findings: ProbeResult[]): string | undefined {
  const others = findings.filter((finding) => finding.kind === "elsewhere");
  const names = others.flatMap(({ workspaces }) =>
    workspaces.map((uri) => uriToPath(uri, host.platform) ?? uri),
  );
  return others.length > 0 ? `It has ${list(names)} open.` : undefined;
}

function list(names: string[]): string {
  const unique = [...new Set(names)];
  const shown = unique.slice(0, MAX_FOLDERS_NAMED).join(", ") || "no folder";
  const more = unique.length - MAX_FOLDERS_NAMED;
  return more > 0 ? `${shown} and ${more} more` : shown;
}
