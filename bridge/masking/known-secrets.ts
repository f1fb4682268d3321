// The secret values that this process knows of, from its environment and from each workspace. All
// workspaces share them, since an agent in one can read a file of another.
import { secretsInValue, ValueIndex } from "./known-values.ts";
import { WorkspaceFiles } from "./workspace-files.ts";

const workspaces = new Map<string, { files: WorkspaceFiles; users: number }>();
let environment = "";
let index = new ValueIndex([]);
let upToDate = false;

/** Masks the values of this folder's credential files everywhere, until `stop` is called. */
export function maskSecretsOf(folder: string): { stop(): void } {
  const workspace = workspaces.get(folder) ?? { files: new WorkspaceFiles(folder), users: 0 };
  workspaces.set(folder, workspace);
  workspace.users += 1;
  upToDate = false;
  let stopped = false;
  return {
    stop() {
      if (!stopped && (workspace.users -= 1) === 0) workspaces.delete(folder);
      stopped = true;
    },
  };
}

/** Checks the disk at most once for all that is masked in one tick, such as the parts of a card. */
export function knownSecrets(): ValueIndex {
  if (upToDate || workspaces.size === 0) return index;
  upToDate = true;
  queueMicrotask(() => (upToDate = false));

  const all = Array.from(workspaces.values(), ({ files }) => files);
  const variables = Object.entries(process.env);
  const seen = JSON.stringify([variables, ...workspaces.keys()]);
  if (all.map((files) => files.refresh()).includes(true) || seen !== environment) {
    environment = seen;
    const values = [
      ...variables.flatMap(([name, value = ""]) =>
        value.split(/\r?\n/).flatMap((line) => secretsInValue(name, line)),
      ),
      ...all.flatMap((files) => files.values()),
    ];
    // A password is often the project's name. Masking that would put a mask on every request, and
    // rules never answer a masked request.
    const folders = [...workspaces.keys()].join("\n");
    index = new ValueIndex(values.filter((value) => !folders.includes(value)));
  }
  return index;
}

/** The credential files of a workspace that hold secrets, as paths from its root. */
export function secretFilesOf(folder: string): string[] {
  knownSecrets();
  return workspaces.get(folder)?.files.withSecrets() ?? [];
}

/** Whether a credential file, such as `.env`, is a link to this path in its workspace. */
export function isLinkedCredentialFile(path: string): boolean {
  return [...workspaces.values()].some(({ files }) => files.isLinkedTo(path));
}

/** Whether a credential file has this line inside a value of several lines. */
export function isInnerLine(line: string): boolean {
  return [...workspaces.values()].some(({ files }) => files.hasInnerLine(line));
}
