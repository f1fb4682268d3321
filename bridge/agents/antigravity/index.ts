import { Backoff } from "../../backoff.ts";
import { coalesce } from "../../coalesce.ts";
import { Timer } from "../../timer.ts";
import type {
  Adapter,
  AdapterContext,
  Agent,
  Health,
  Sighting,
  Surroundings,
  WaitId,
} from "../adapter.ts";
import { discover, systemHost, type Endpoint, type Host, type Server } from "./discovery/index.ts";
import { GONE, lookAt } from "./look.ts";
import { PACE, type Pace } from "./pace.ts";
import { Rpc } from "./rpc.ts";
import { LanguageServer } from "./server.ts";
import { parseWaitId } from "./wait-id.ts";
import { WorkspaceInfos } from "./wire.ts";

const GOOGLE_EXTENSION = "google.google-antigravity";

export function installedAntigravity(surroundings: Surroundings): Agent {
  const hubExports = (): unknown => surroundings.exportsOf?.(GOOGLE_EXTENSION);
  return antigravity({ ...systemHost(), hubExports });
}

export function antigravity(host: Host, pace: Partial<Pace> = {}): Agent {
  return {
    id: "antigravity",
    name: "Antigravity",
    start: (context) => new Antigravity(context, host, { ...PACE, ...pace }),
  };
}

/** Finds this workspace's language servers, and finds them again when they restart. */
class Antigravity implements Adapter {
  private readonly servers = new Map<string, LanguageServer>();
  private readonly search = coalesce(() => this.searchNow());
  private readonly timer = new Timer();
  private readonly backoff = new Backoff(250);
  private searchProblem: string | undefined;
  private searchHint: string | undefined;
  private readAt: number | undefined;
  private told: Health = { ready: false };
  private stopped = false;

  constructor(
    private readonly context: AdapterContext,
    private readonly host: Host,
    private readonly pace: Pace,
  ) {
    void this.search();
  }

  health(): Health {
    const servers = [...this.servers.values()];
    return {
      ready: servers.some(({ ready }) => ready),
      problem:
        servers.length > 0 ? servers.find(({ problem }) => problem)?.problem : this.searchProblem,
      hint: servers.length > 0 ? undefined : this.searchHint,
      readAt: this.readAt,
    };
  }

  async look({ conversation, wait }: WaitId): Promise<Sighting> {
    const stepWait = parseWaitId(wait);
    if (!stepWait) return GONE;
    // One that turned an answer away may hold a frozen copy, so it loses a tie.
    const servers = [...this.servers.values()].sort((a, b) => a.refusedAt - b.refusedAt);
    const sightings = await Promise.all(servers.map((s) => lookAt(s, conversation, stepWait)));
    const [best] = sightings.sort((a, b) => weight(b) - weight(a));
    return best ?? { kind: "unreadable", detail: "Antigravity is not running" };
  }

  stop(): void {
    this.stopped = true;
    this.timer.stop();
    for (const server of this.servers.values()) server.stop();
  }

  private async searchNow(): Promise<void> {
    const found = await discover(this.context.folder, this.host, (at) => this.probe(at));
    if (this.stopped) return;
    this.searchProblem = found.problem;
    this.searchHint = found.hint;
    const current = new Map(found.servers.map((server) => [keyOf(server), server]));
    for (const [key, server] of this.servers) {
      // One that still answers is kept, whatever a single scan made of it.
      if (!current.has(key) && !server.ready && server.problem) this.drop(key);
    }
    for (const [key, server] of current) if (!this.servers.has(key)) this.add(key, server);
    this.searchLater();
    this.changed();
  }

  private searchLater(): void {
    const maxMs = this.health().ready ? this.pace.rescanMs : this.pace.searchMs;
    this.timer.set(this.backoff.next(maxMs), () => void this.search());
  }

  private add(key: string, found: Server): void {
    const { context, pace } = this;
    context.log.info(`Found Antigravity for ${context.folder} (by ${found.source}).`);
    const server = new LanguageServer(found, {
      ...context,
      pace,
      onHealth: () => {
        this.readAt = server.readAt ?? this.readAt;
        this.changed();
      },
      onLost: () => {
        if (server.readAt !== undefined) this.backoff.reset();
        this.searchProblem = "Antigravity's language server has stopped. Looking for it again.";
        this.drop(key);
        this.searchLater();
        this.changed();
      },
    });
    this.servers.set(key, server);
  }

  private drop(key: string): void {
    const server = this.servers.get(key);
    this.servers.delete(key);
    server?.stop();
    for (const conversation of server?.conversations.values() ?? []) conversation.abandon();
  }

  private changed(): void {
    const health = this.health();
    if (health.ready === this.told.ready && health.problem === this.told.problem) return;
    if (health.problem !== undefined)
      this.context.log.warn([health.problem, health.hint].join(" ").trim());
    const fell = this.told.ready && !health.ready;
    this.told = health;
    if (fell) this.searchLater();
    this.context.onHealth();
  }

  private async probe(endpoint: Endpoint): Promise<string[] | undefined> {
    const rpc = new Rpc(endpoint, this.pace.probeMs);
    try {
      const { workspaceInfos } = await rpc.read("GetWorkspaceInfos", {}, WorkspaceInfos);
      return workspaceInfos.map(({ workspaceUri }) => workspaceUri);
    } catch {
      return undefined;
    } finally {
      rpc.close();
    }
  }
}

function keyOf({ port, token }: Endpoint): string {
  return `${port} ${token}`;
}

/**
 * Another window's server can hold a stale copy, which shows a waiting step as cancelled or an
 * answered one as waiting. So a record outweighs a wait, and "gone" counts only if all say so.
 */
function weight(sighting: Sighting): number {
  const kind = sighting.kind === "ended" ? sighting.ending.kind : sighting.kind;
  return ["gone", "unreadable", "inferred", "misfired", "waiting", "recorded"].indexOf(kind);
}
