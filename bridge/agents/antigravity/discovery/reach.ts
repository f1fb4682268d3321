import type { Candidate } from "./classify.ts";
import type { DaemonFile } from "./daemon-files.ts";
import type { Endpoint, Host, Probe } from "./types.ts";

type Target = Omit<Endpoint, "scheme">;

export interface ServerSearch {
  folder: string;
  host: Host;
  probe: Probe;
  files: DaemonFile[];
  /** Undefined if the scan says nothing about who is alive. */
  livePids: Set<number> | undefined;
  scanFailure: string | undefined;
}

interface ReachedServer {
  endpoint: Endpoint;
  workspaces: string[];
}

/** Probes a scanned process on its own ports, with its own token. */
export async function reachProcess(
  candidate: Candidate,
  { files, host, probe }: ServerSearch,
): Promise<ReachedServer | undefined> {
  const own = files.filter((file) => file.pid === candidate.pid);
  const ports = await portsOf(candidate, own, host);
  const targets = ports.flatMap((port) => {
    // Pids are reused, so a file's token counts only if its port matches too.
    const token =
      candidate.token ??
      own.find((file) =>
        candidate.kind === "hub" ? file.httpPort === port : file.ports.includes(port),
      )?.csrfToken;
    return token === undefined ? [] : [{ port, token }];
  });
  return firstAnswer(targets, probe);
}

/** Probes the server that a daemon file describes, unless the file is shown to be stale. */
export async function reachFile(
  { pid, ports, csrfToken: token }: DaemonFile,
  { host, probe, livePids }: ServerSearch,
): Promise<ReachedServer | undefined> {
  if ((livePids?.has(pid) ?? host.isAlive?.(pid)) === false) return undefined;
  const listening = await host.listeningPorts(pid).catch(() => undefined);
  // A host that cannot see processes may not see their sockets either.
  const unknown = listening === undefined || (livePids === undefined && listening.length === 0);
  const own = unknown ? ports : ports.filter((port) => listening.includes(port));
  return firstAnswer(
    own.map((port) => ({ port, token })),
    probe,
  );
}

async function portsOf(candidate: Candidate, files: DaemonFile[], host: Host): Promise<number[]> {
  if (candidate.kind === "hub" && candidate.ports.length > 0) return candidate.ports;
  const listening = await host.listeningPorts(candidate.pid).catch(() => []);
  if (listening.length > 0) return listening;
  return [...new Set([...candidate.ports, ...files.flatMap((file) => file.ports)])];
}

/** Tries everything at once. An HTTP answer wins at once, so a port that hangs costs nothing. */
async function firstAnswer(targets: Target[], probe: Probe): Promise<ReachedServer | undefined> {
  const over = (scheme: Endpoint["scheme"]): Promise<ReachedServer | undefined> =>
    Promise.any(
      targets.map(async (target) => {
        const endpoint = { scheme, ...target };
        const workspaces = await probe(endpoint);
        if (workspaces === undefined) throw new Error("No answer");
        return { endpoint, workspaces };
      }),
    ).catch(() => undefined);
  const [http, https] = [over("http"), over("https")];
  return (await http) ?? https;
}
