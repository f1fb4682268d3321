// Doctor's check of Antigravity. It reads what the adapter reads, and changes nothing.
import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { messageOf, parseJson } from "../../../protocol/parse.ts";
import { realFolder } from "../../state/folders.ts";
import type { Examination } from "../adapter.ts";
import { discover, type Host, type DiscoveredServer } from "./discovery/index.ts";
import type { Pace } from "./pace.ts";
import { samePath, uriToPath } from "./paths.ts";
import { probeWithin, Rpc, type StreamMethod } from "./rpc/client.ts";
import { distinct, shapeOf, type Shape } from "./rpc/reply-shapes.ts";
import {
  JsonObject,
  KnownStep,
  StateUpdate,
  SummaryList,
  SummaryUpdate,
  type Summary,
} from "./rpc/schemas.ts";
import { isUnsupported } from "./rpc/subscription.ts";
import { isBadStep } from "./steps/read.ts";

const CONVERSATIONS = 3;
const STEPS = 100;
const MAX_SHAPES = 200;

const CHANGED =
  "Antigravity may have changed. Update Gravity Relay, and if that does not help, send us the file from `gravity-relay doctor --report`.";

const RawSteps = z.looseObject({ steps: z.array(z.unknown()).default([]) });

export async function examine(folder: string, host: Host, pace: Pace): Promise<Examination> {
  const probe = probeWithin(pace.probeMs);
  const { servers, problem = "", hint = "" } = await discover(folder, host, probe);
  if (servers.length === 0) {
    const traces = ["antigravity", "antigravity-ide"].map((it) => join(host.home, ".gemini", it));
    const unused = !hint && host.hubExports?.() === undefined && !traces.some(existsSync);
    const detail = `Its language server was not found. ${hint}`.trim();
    return { state: "failed", detail, remedy: problem, unused };
  }
  const found = await Promise.all(servers.map((it) => new ServerCheck(it, folder, pace).run()));
  const worst = found.find(({ state }) => state !== "ok") ?? found[0];
  return { state: "ok", detail: "", ...worst, shapes: found.map(({ shapes }) => shapes) };
}

class ServerCheck {
  private readonly rpc: Rpc;
  private readonly faults = new Set<string>();
  private readonly shapes: Record<string, Shape[]> = {};
  private steps = 0;
  private unparsedSteps = 0;

  constructor(
    private readonly server: DiscoveredServer,
    private readonly folder: string,
    private readonly pace: Pace,
  ) {
    this.rpc = new Rpc(server, pace.callMs);
  }

  async run(): Promise<Examination> {
    const { era, source } = this.server;
    const found = `Era ${era}, found by ${source}`;
    const shapes = { era, source, replies: this.shapes };
    try {
      const recent = await this.list();
      const [streams] = await Promise.all([
        this.streams(recent[0]?.[0]),
        ...recent.map(([id, summary]) => this.readSteps(id, summary)),
      ]);
      if (this.unparsedSteps > 0) {
        this.faults.add(`${this.unparsedSteps} of ${this.steps} recent steps do not parse.`);
      }
      const faults = [...this.faults].join(" ");
      const read = faults || `Read just now, with ${this.steps} recent steps.`;
      const detail = `${found}, ${streams}. ${read}`;
      if (faults) return { state: "degraded", detail, remedy: CHANGED, shapes };
      return { state: "ok", detail, shapes };
    } catch (error) {
      const detail = `${found}, but it cannot be read: ${messageOf(error)}.`;
      return { state: "failed", detail, remedy: `Restart it. If this lasts: ${CHANGED}`, shapes };
    } finally {
      this.rpc.close();
    }
  }

  /** This folder's latest conversations. */
  private async list(): Promise<[string, Summary][]> {
    const raw = await this.rpc.read("GetAllCascadeTrajectories", {}, JsonObject);
    this.recordShape("GetAllCascadeTrajectories", raw);
    const list = SummaryList.safeParse(raw).data?.trajectorySummaries;
    if (!list || (Object.keys(raw).length > 0 && !("trajectorySummaries" in raw))) {
      this.faults.add("Its list of conversations does not parse.");
    }
    const ours: [string, Summary][] = [];
    for (const [id, summary] of Object.entries(list ?? {})) {
      if (!summary) this.faults.add("A listed conversation does not parse.");
      const path = uriToPath(summary?.folderUris[0] ?? "");
      if (summary && path && samePath(realFolder(path), this.folder)) {
        ours.push([id, summary]);
      }
    }
    ours.sort(([, a], [, b]) => b.lastModifiedTime.localeCompare(a.lastModifiedTime));
    return ours.slice(0, CONVERSATIONS);
  }

  private async readSteps(cascadeId: string, { stepCount }: Summary): Promise<void> {
    const method = "GetCascadeTrajectorySteps";
    const first = Math.max(0, stepCount - STEPS);
    for (let stepOffset = first; stepOffset < stepCount;) {
      const page = await this.rpc
        .read(method, { cascadeId, stepOffset, verbosity: 1 }, RawSteps)
        .catch((error: unknown) => (isBadStep(error) ? undefined : Promise.reject(error)));
      // One oversized step is no change of shape, and the adapter reads around it.
      stepOffset += page?.steps.length ?? 1;
      if (!page) continue;
      if (page.steps.length === 0) {
        this.recordShape(method, page);
        if (stepOffset === first) this.faults.add("A conversation that has steps gave none.");
        return;
      }
      for (const step of page.steps) {
        this.recordShape("steps", step);
        this.steps += 1;
        if (!KnownStep.safeParse(step).success) this.unparsedSteps += 1;
      }
    }
  }

  private async streams(conversationId: string | undefined): Promise<string> {
    const request = { conversationId, subscriberId: randomUUID() };
    const live = await Promise.all([
      this.tryStream("JetboxSubscribeToSummaries", {}, SummaryUpdate),
      ...(conversationId ? [this.tryStream("StreamAgentStateUpdates", request, StateUpdate)] : []),
    ]);
    if (live.every(Boolean)) return "with streams";
    return live.some(Boolean) ? "with one stream, and polled" : "with no streams, so it is polled";
  }

  private async tryStream(method: StreamMethod, body: object, schema: z.ZodType): Promise<boolean> {
    const done = new AbortController();
    const timer = setTimeout(() => done.abort(), this.pace.probeMs);
    let live = false;
    try {
      await this.rpc.stream(method, body, done.signal, (text) => {
        const raw = parseJson(z.unknown(), text);
        this.recordShape(method, raw.ok ? raw.value : text);
        live = parseJson(schema, text).ok;
        if (!live) this.faults.add(`What ${method} sends does not parse.`);
        done.abort();
      });
    } catch (error) {
      if (isUnsupported(error)) this.shapes[method] = ["missing"];
    } finally {
      clearTimeout(timer);
    }
    return live;
  }

  private recordShape(name: string, reply: unknown): void {
    const shapes = distinct([...(this.shapes[name] ?? []), shapeOf(reply)]);
    this.shapes[name] = shapes.slice(0, MAX_SHAPES);
  }
}
