// Checks each part of the path from the agent to the phone. It prints nothing and changes nothing.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../../protocol/parse.ts";
import type { Check } from "../../protocol/routes.ts";
import { PROTOCOL, VERSION } from "../../protocol/version.ts";
import type { Agent } from "../agents/adapter.ts";
import type { BridgeStatus } from "../bridge.ts";
import type { ProxySetting } from "../system/proxy.ts";
import { writeProblem } from "../state/files.ts";
import { Folders, realFolder } from "../state/folders.ts";
import { serviceCheck } from "../service/status.ts";
import { ProjectFolders } from "../workspace/consent/project-folders.ts";
import { agentChecks, type Shapes } from "./agents.ts";
import { failedCheck, okCheck } from "./checks.ts";
import { relayChecks } from "./relay.ts";

export interface DoctorOptions {
  home: string;
  agents: Agent[];
  /** The folders to check, of which only the enabled ones are. Without it, every enabled folder. */
  folders?: string[];
  proxy?: ProxySetting;
  /** The status of a bridge in this process, whose own socket and reads are then checked too. */
  running?: BridgeStatus;
  /** The caller's own checks, which are listed last and must not reject. */
  more?: Promise<Check>[];
}

export interface Diagnosis {
  /** In the order to mend them. An agent's name is there once for each folder. */
  checks: Check[];
  shapes: Shapes[];
}

/** Never throws. No detail or remedy holds a token. */
export async function diagnose(options: DoctorOptions): Promise<Diagnosis> {
  const { home, more = [] } = options;
  const [folders, check] = checkFolders(options);
  const [relay, examined, others] = await Promise.all([
    relayChecks(options, folders),
    agentChecks(options, folders),
    Promise.all([serviceCheck(home).catch(serviceFailure), ...more]),
  ]);
  return { checks: [...relay, check, ...examined.checks, ...others], shapes: examined.shapes };
}

/** The report that a user may share. It leaves out the details, which name folders and servers. */
export function doctorReportOf({ checks, shapes }: Diagnosis): string {
  const report = {
    version: VERSION,
    protocol: PROTOCOL,
    platform: `${process.platform} ${process.arch}`,
    node: process.versions.node,
    checks: checks.map(({ name, state }) => ({ name, state })),
    agents: shapes,
  };
  return `${JSON.stringify(report, null, 2)}\n`;
}

function serviceFailure(error: unknown): Check {
  return failedCheck("service", messageOf(error), "Run `gravity-relay service install`.");
}

function checkFolders({ home, folders: named }: DoctorOptions): [folders: string[], check: Check] {
  try {
    const enabled = new Folders(home).enabled();
    const inState = ["claims", "folders", "joined", "journal"].map((name) => join(home, name));
    const problem = enabled.length > 0 && writeProblem(home, [home, ...inState.filter(existsSync)]);
    const folders = named?.map(realFolder).filter((it) => enabled.includes(it)) ?? enabled;
    if (problem) {
      const remedy = `No answer or prompt is carried out until ${home} has room, and is writable.`;
      return [folders, failedCheck("folders", problem, remedy)];
    }
    if (folders.length > 0) return [folders, okCheck("folders", `Enabled: ${folders.join(", ")}`)];
    const offering = named ? [] : new ProjectFolders(home).paths();
    if (offering.length > 0) {
      return [folders, okCheck("folders", `None is enabled yet. On offer: ${offering.join(", ")}`)];
    }
    const detail = `No folder ${named ? "here " : ""}is enabled, so nothing is relayed.`;
    const remedy = "Enable one in the editor, or run `gravity-relay connect <folder>`.";
    return [folders, failedCheck("folders", detail, remedy)];
  } catch (error) {
    const remedy = `Check that ${home} is a folder that you can read.`;
    return [[], failedCheck("folders", messageOf(error), remedy)];
  }
}
