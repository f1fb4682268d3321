// Reading and replacing the files of an editor's install. Paths are relative to its root.
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { ignoring, removeDrafts, replaceFiles, tryTo } from "../../bridge/local.ts";
import { PRODUCT } from "./product.ts";

const PAGES = ["electron-browser", "electron-sandbox", "browser"].flatMap((shell) =>
  ["workbench.html", "workbench-jetski-agent.html"].map(
    (name) => `out/vs/code/${shell}/workbench/${name}`,
  ),
);

export interface EditorFile {
  path: string;
  /** Undefined if the file is missing. */
  text: string | undefined;
}

/** Every page that an editor can have, whether or not this one does. */
export function readPages(appRoot: string): EditorFile[] {
  return PAGES.map((path) => ({ path, text: readFile(appRoot, path) }));
}

export function readFile(appRoot: string, path: string): string | undefined {
  return ignoring(["ENOENT"], () => fs.readFileSync(join(appRoot, path), "latin1"));
}

export function assertWritable(appRoot: string): void {
  const files = [PRODUCT, ...PAGES].map((path) => join(appRoot, path)).filter(fs.existsSync);
  for (const target of [appRoot, ...files.flatMap((file) => [dirname(file), file])]) {
    fs.accessSync(target, fs.constants.W_OK);
  }
}

export function isWritable(appRoot: string): boolean {
  return tryTo(() => assertWritable(appRoot));
}

/** Under the lock only. A full disk changes nothing, and a crash leaves each file whole. */
export function writeEditorFiles(
  appRoot: string,
  changes: [path: string, text: string][],
  holdsLock: () => boolean,
): void {
  for (const path of [PRODUCT, ...PAGES]) removeDrafts(join(appRoot, path));
  const beforeRename = (): void => {
    // A machine that slept in mid-write may have lost the lock to another process.
    if (!holdsLock()) throw new Error("Another process took over the change. Try again.");
  };
  replaceFiles(
    changes.map(([path, text]) => [join(appRoot, path), Buffer.from(text, "latin1")]),
    { mode: 0o666, keepPermissions: true, beforeRename },
  );
}
