import { existsSync, lstatSync, readdirSync, readFileSync, rmdirSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { SNAPSHOTS_FOLDER } from "../state/files.ts";
import { OFFERED_FOLDER } from "../state/offered-files.ts";
import { REPLACED_FOLDER } from "../state/replaced-files.ts";
import { SERVICE_FOLDER, SERVICE_VARIABLES } from "../state/service.ts";
import { tryTo } from "../system/files.ts";
import { PROJECT_FOLDERS_FILE } from "../workspace/consent/project-folders.ts";

/** Names in the state folder that only we would use. */
const OURS = [
  "pairing.json",
  "editors.json",
  PROJECT_FOLDERS_FILE,
  "agent-hooks",
  OFFERED_FOLDER,
  REPLACED_FOLDER,
  SNAPSHOTS_FOLDER,
  SERVICE_FOLDER,
  SERVICE_VARIABLES,
];
/** Our folders whose names the user's own could have too. */
const SHARED =
  "folders joined claims journal acp cursors agents terminals sessions observer worktrees attachments".split(
    " ",
  );

const DRAFT = /\.[0-9a-f-]{36}\.tmp$/;

/** Deletes only what we wrote, since a state folder that the user chose may hold their files too. */
export function removeState(home: string): string {
  if (!existsSync(home)) return `There is nothing in ${home}.`;
  for (const name of readdirSync(home)) {
    if (basename(home) === ".gravity-relay" || OURS.includes(name.replace(DRAFT, ""))) {
      rmSync(join(home, name), { recursive: true, force: true, maxRetries: 5 });
    } else if (SHARED.includes(name)) {
      removeStateFiles(join(home, name));
    }
  }
  if (tryTo(() => rmdirSync(home))) return `Deleted ${home}.`;
  return `Deleted Gravity Relay's files in ${home}, and left the folder.`;
}

/** Deletes what `writeState` wrote, and the folders that this empties. No link is followed. */
function removeStateFiles(path: string): void {
  const found = lstatSync(path, { throwIfNoEntry: false });
  if (found?.isDirectory()) {
    for (const name of readdirSync(path)) removeStateFiles(join(path, name));
    if (readdirSync(path).length === 0) rmdirSync(path);
  } else if (found?.isFile() && path.replace(DRAFT, "").endsWith(".json")) {
    const ours = DRAFT.test(path) || /^\{"format":\d+[,}]/.test(readFileSync(path, "utf8"));
    if (ours) rmSync(path, { force: true });
  }
}
