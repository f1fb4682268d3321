import type { UpFrame } from "../protocol/frames.ts";
import type { AgentRef } from "../protocol/request.ts";
import type { Adapter, Source } from "./agents/adapter.ts";
import type { Log } from "./log.ts";
import type { Claims } from "./state/claims.ts";
import type { Folders } from "./state/folders.ts";
import type { Entry } from "./state/journal.ts";
import type { Pairing } from "./state/pairing.ts";
import type { Timing } from "./timing.ts";
import type { Workspace } from "./workspace.ts";

/** What a project's link gives to each of its agents. */
export interface LinkContext {
  home: string;
  pairing: Pairing;
  folders: Folders;
  claims: Claims;
  timing: Timing;
  log: Log;
  relayNow: () => number;
  online: () => boolean;
  /** Resolves once all that was journalled is acknowledged, or the link is down. */
  acknowledged: () => Promise<void>;
  /** False if there is no link. */
  send: (frame: UpFrame) => boolean;
  /** Journals it, and sends it until the relay acknowledges. */
  record: (entry: Entry) => void;
  onChange: () => void;
}

/** What the waits, commands and events of one agent in one workspace share. */
export interface AgentContext extends LinkContext {
  workspace: Workspace;
  ref: AgentRef;
  agentName: string;
  adapter: () => Adapter;
  /** Whether the workspace, and every folder that a conversation spans, is enabled now. */
  allowed: (source: Pick<Source, "folders">) => boolean;
}
