// The bridge's main entry, for the CLI, the extension and the observer. It loads every agent, so
// code that must start quickly uses one of the two light entries: `local.ts` or `hook.ts`.

// Running a bridge.
export { systemHost } from "./agents/antigravity/discovery/index.ts";
export { antigravity } from "./agents/antigravity/index.ts";
export { currentUser, profileOf, registeredAgents } from "./agents/registry.ts";
export { Bridge, type BridgeState, type BridgeStatus } from "./bridge.ts";
export { maskedLog } from "./masking/log.ts";
export { StayAwake } from "./system/stay-awake.ts";

// Setting this machine up, and undoing that.
export { describeTmuxSession, listAgents } from "./admin/agents.ts";
export { disableFolder } from "./admin/disable-folder.ts";
export { installHooks, listHooks, removeHooks, type HooksResult } from "./admin/hooks.ts";
export { removeAllAttachments } from "./admin/remove-attachments.ts";
export { removeState } from "./admin/remove-state.ts";
export { removeWorktrees } from "./admin/remove-worktrees.ts";
export { editorLaunchers, type Launcher } from "./agents/antigravity/editors.ts";
export { setOptIn, type AgentSummary } from "./agents/terminal/availability.ts";
export { pair, parseLink, revoke, workingPairing, type Confirm } from "./connection/pair.ts";
export { ProjectFolders } from "./workspace/consent/project-folders.ts";

// The background service.
export { canInstallService, installService, removeService } from "./service/install.ts";
export { runService } from "./service/run.ts";
export { serviceCheck } from "./service/status.ts";
export { runningService } from "./state/roster.ts";
export { hasService, readServiceSettings } from "./state/service.ts";

// Checking it.
export { isHealthy, summaryOf, tableOf } from "./doctor/checks.ts";
export { diagnose, doctorReportOf, type Diagnosis, type DoctorOptions } from "./doctor/index.ts";
export { selfTest, type SelfTestOptions } from "./doctor/self-test/index.ts";

// The one way to reach the network, and to run a program.
export { callRelay, Refused } from "./api/relay.ts";
export { Backoff } from "./system/backoff.ts";
export { readDotEnv } from "./system/dot-env.ts";
export { httpRequest } from "./system/http.ts";
export { findProgram, startProgram } from "./system/programs.ts";
export type { ProxySetting } from "./system/proxy.ts";
export { ProgramError, runProgram } from "./system/run-program.ts";
export { isGitInstalled, runGit } from "./workspace/git/run.ts";

// For the observer, which wraps the agents' adapters and is an adapter itself.
export type * from "./agents/adapter.ts";
export { declined, requestKey, wrapAdapter } from "./agents/adapter.ts";
export { UNKNOWN_FOLDER } from "./workspace/consent/off-folders.ts";
