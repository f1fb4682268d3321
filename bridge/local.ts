// The bridge's light entry: the state folder and this machine's files. It loads no agent and no
// network code, so an editor window can use it at activation, before it knows that it needs a bridge.
export { idleState } from "./admin/idle-state.ts";
export { Folders, realFolder } from "./state/folders.ts";
export { resolveStateHome } from "./state/home.ts";
export { readPairing, type Pairing } from "./state/pairing.ts";
export type { Log } from "./system/log.ts";
export { pollUntil, Timer } from "./system/timer.ts";
export { TIMING } from "./system/timing.ts";

// For the observer, which keeps records in the state folder and patches the editor's files.
export { listState, readIfSound, readState, writeState } from "./state/files.ts";
export { isSameSecret, sha256 } from "./system/crypto.ts";
export { hasCode, ignoring, removeDrafts, replaceFiles, tryTo } from "./system/files.ts";
export { isInside } from "./system/paths.ts";
export { processExists } from "./system/processes.ts";
export { resolveHome } from "./system/user-home.ts";
