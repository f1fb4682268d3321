import { realpath } from "node:fs/promises";
import type { ProcessRow } from "../../../system/process-table/index.ts";
import { matchesWorkspaceId, samePath, uriToPath } from "../paths.ts";
import { type Candidate, classify } from "./classify.ts";
import { type DaemonFile, readDaemonFiles } from "./daemon-files.ts";
import { fromExports } from "./hub-exports.ts";
import { explainNoServer, describeOtherFolders, type ProbeResult } from "./problem.ts";
import { reachFile, reachProcess, type ServerSearch } from "./reach.ts";
import type { Discovery, Host, Probe, DiscoveredServer } from "./types.ts";

/** Every live server that can hold the live conversations of `folder`, a real path. Never throws. */
export async function discover(folder: string, host: Host, probe: Probe): Promise<Discovery> {
  const exported = await fromExports(host, probe);
  if (typeof exported === "string") return { servers: [], problem: exported };
  if (exported) return { servers: [exported] };

  const [{ rows, failure }, files] = await Promise.all([scan(host), readDaemonFiles(host.home)]);
  // A working scan lists at least ourselves, so an empty one says nothing about who is alive.
  const livePids = rows.length > 0 ? new Set(rows.map((row) => row.pid)) : undefined;
  const search = { folder, host, probe, files, livePids, scanFailure: failure };
  const candidates = rows.flatMap((row) => classify(row, rows, host.platform) ?? []);
  const parented = candidates.some((each) => each.kind === "main" && !each.orphan);
  const findings = await Promise.all(
    candidates
      .filter((each) => !(parented && each.kind === "main" && each.orphan))
      .map((each) => examineProcess(each, search)),
  );

  if (!findings.some((finding) => finding.kind === "server")) {
    // A file must not bring back a process that its command line has ruled out.
    const unseen = files.filter((file) => !candidates.some(({ pid }) => pid === file.pid));
    findings.push(...(await Promise.all(unseen.map((file) => examineFile(file, search)))));
  }

  const servers = findings
    .flatMap((finding) => (finding.kind === "server" ? [finding.server] : []))
    .filter((server, index, all) => all.findIndex(({ port }) => port === server.port) === index);
  if (servers.length > 0) return { servers };
  return {
    servers,
    problem: explainNoServer(search, findings),
    hint: describeOtherFolders(host, findings),
    noEditor: failure === undefined && findings.every(({ kind }) => kind === "foreign"),
  };
}

async function scan(host: Host): Promise<{ rows: ProcessRow[]; failure?: string }> {
  try {
    return { rows: await host.processes() };
  } catch (error) {
    return { rows: [], failure: error instanceof Error ? error.message : "unknown error" };
  }
}

async function examineProcess(candidate: Candidate, search: ServerSearch): Promise<ProbeResult> {
  const { folder, host } = search;
  const use = async (era: DiscoveredServer["era"]): Promise<ProbeResult> => {
    const answer = await reachProcess(candidate, search);
    if (!answer) return { kind: "silent", pid: candidate.pid };
    return { kind: "server", server: { ...answer.endpoint, era, source: "process scan" } };
  };

  switch (candidate.kind) {
    case "hub":
      if (await holdsFolder(candidate.folders, search)) return use("C");
      return { kind: "elsewhere", workspaces: candidate.folders };
    case "window":
      return examineWindow(candidate, search);
    case "main":
      return use("B");
    case "shadow":
      if (matchesWorkspaceId(candidate.workspaceId, folder, host.platform)) {
        return { kind: "main missing" };
      }
      return { kind: "elsewhere", workspaces: [candidate.workspaceId] };
    case "foreign":
      return { kind: "foreign" };
  }
}

async function examineWindow(
  candidate: Extract<Candidate, { kind: "window" }>,
  search: ServerSearch,
): Promise<ProbeResult> {
  const { folder, host } = search;
  const { pid, workspaceId } = candidate;
  const fitsId = (path: string | undefined): boolean =>
    workspaceId !== undefined &&
    path !== undefined &&
    matchesWorkspaceId(workspaceId, path, host.platform);

  const answer = await reachProcess(candidate, search);
  if (!answer) {
    if (fitsId(folder)) return { kind: "silent", pid };
    return { kind: "elsewhere", workspaces: workspaceId === undefined ? [] : [workspaceId] };
  }
  const { endpoint, workspaces } = answer;
  // Ids collide. When a folder that the server lists accounts for its id, only the list counts.
  const byId = fitsId(folder) && !workspaces.some((uri) => fitsId(uriToPath(uri, host.platform)));
  if (!byId && !(await holdsFolder(workspaces, search))) return { kind: "elsewhere", workspaces };
  return { kind: "server", server: { ...endpoint, era: "A", source: "process scan" } };
}

async function examineFile(file: DaemonFile, search: ServerSearch): Promise<ProbeResult> {
  const answer = await reachFile(file, search);
  if (!answer) return { kind: "stale" };
  const { endpoint, workspaces } = answer;
  const holds = await holdsFolder(workspaces, search);
  // With no command line to read, era B's main process is the one without a workspace.
  if (file.era === "B" ? workspaces.length === 0 : holds) {
    return { kind: "server", server: { ...endpoint, era: file.era, source: "daemon file" } };
  }
  return holds ? { kind: "main missing" } : { kind: "elsewhere", workspaces };
}

async function holdsFolder(workspaces: string[], { folder, host }: ServerSearch): Promise<boolean> {
  const paths = workspaces.flatMap((uri) => uriToPath(uri, host.platform) ?? []);
  const isFolder = (path: string): boolean => samePath(path, folder, host.platform);
  if (paths.some(isFolder)) return true;
  return (await Promise.all(paths.map((path) => realpath(path).catch(() => path)))).some(isFolder);
}
