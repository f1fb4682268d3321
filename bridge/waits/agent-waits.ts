import { createHash } from "node:crypto";
import type { AgentStatus } from "../../protocol/frames.ts";
import { LIMITS } from "../../protocol/limits.ts";
import type { Outcome, WaitRef } from "../../protocol/request.ts";
import { clip } from "../../protocol/text.ts";
import type { Adapter, Agent, WaitId } from "../agents/adapter.ts";
import type { Folders } from "../state/folders.ts";
import { branchOf, type Workspace } from "../workspace.ts";
import { FollowedWait, type WaitContext } from "./followed-wait.ts";
import { reportOf } from "./report.ts";

export interface AgentContext extends Pick<
  WaitContext,
  "claims" | "timing" | "log" | "relayNow" | "sendReport"
> {
  folders: Folders;
  digestKey: string;
  sendOutcome(ref: WaitRef, outcome: Outcome, decision?: string): void;
  onChange(): void;
}

/** One agent in one workspace: its adapter, and the waits that are being followed there. */
export class AgentWaits {
  readonly adapter: Adapter;
  private readonly waits = new Map<string, FollowedWait>();
  private wasReady = false;
  private explained: string | undefined;

  constructor(
    readonly workspace: Workspace,
    readonly agent: Agent,
    private readonly context: AgentContext,
  ) {
    this.adapter = agent.start({
      folder: workspace.folder,
      log: context.log,
      onWaiting: (wait) => {
        this.follow(wait).seen(wait);
        this.explainSilence(wait.folders);
        context.onChange();
      },
      onMissing: (id) => void this.waits.get(keyOf(id))?.examine(),
      onHealth: () => {
        // A server that restarted knows nothing of what the last one showed.
        const { ready } = this.adapter.health();
        if (ready && !this.wasReady) for (const wait of this.all()) wait.relink();
        this.wasReady = ready;
        context.onChange();
      },
    });
  }

  all(): FollowedWait[] {
    return [...this.waits.values()];
  }

  follow(id: WaitId): FollowedWait {
    const key = keyOf(id);
    const known = this.waits.get(key);
    if (known) return known;
    const { context, workspace, agent } = this;
    const { conversation, wait } = id;
    const ref = { workspace: workspace.id, agent: agent.id, conversation, wait };
    const followed = new FollowedWait({
      ...context,
      label: `${workspace.project.name}: request ${createHash("sha256").update(key).digest("hex").slice(0, 6)}`,
      ready: () => this.adapter.health().ready,
      look: () => this.adapter.look(ref),
      reportOf: (seen) => {
        const spanned = [workspace.folder, ...seen.folders];
        if (!spanned.every((folder) => context.folders.isEnabled(folder))) return undefined;
        const place = { agentName: agent.name, branch: branchOf(workspace.folder) };
        return reportOf(ref, seen, context.digestKey, place);
      },
      sendOutcome: (outcome, decision) => context.sendOutcome(ref, outcome, decision),
      onDone: () => {
        this.waits.delete(key);
        context.onChange();
      },
    });
    this.waits.set(key, followed);
    return followed;
  }

  status(): AgentStatus {
    const { ready, problem } = this.adapter.health();
    const brief = problem && clip(problem, LIMITS.detailChars);
    const { workspace, agent } = this;
    const names = { folderName: workspace.project.name, agentName: agent.name };
    return { workspace: workspace.id, agent: agent.id, ...names, ready, problem: brief };
  }

  private explainSilence(folders: string[]): void {
    const off = folders.find((folder) => !this.context.folders.isEnabled(folder));
    if (off === undefined || off === this.explained) return;
    this.explained = off;
    this.context.log.warn(
      `A request stays at the desk: its conversation spans ${off}, which is off.`,
    );
  }

  stop(): void {
    this.adapter.stop();
    for (const wait of this.all()) wait.stop();
  }
}

function keyOf({ conversation, wait }: WaitId): string {
  return JSON.stringify([conversation, wait]);
}
