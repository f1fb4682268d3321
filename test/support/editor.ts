import { execFile, fork } from "node:child_process";
import { once } from "node:events";
import { createWriteStream, mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { promisify } from "node:util";
import { expect, onTestFinished } from "vitest";
import { openPromise } from "yauzl";
import type { HubExports } from "../../sandbox/antigravity/index.ts";
import { ROOT, tempFolder } from "./process.ts";

interface Dialog {
  id: number;
  kind: "info" | "warning" | "error" | "input" | "pick";
  text: string;
  detail?: string;
  modal?: boolean;
  buttons?: string[];
}

interface Status {
  text: string;
  tooltip: string;
  warns: boolean;
}

export interface WindowOptions {
  /** The user's home folder. */
  home: string;
  folders: string[];
  /** What Google's extension exports. By default it is still starting. */
  hub?: Partial<HubExports>;
  env?: Record<string, string>;
  remoteName?: string;
  settings?: Record<string, { globalValue?: unknown; workspaceValue?: unknown }>;
  /** The editor's own store, which outlasts a window. */
  remembered?: Record<string, unknown>;
}

/** Packages what is in `dist`, unpacks it under `folder`, and returns the extension's path. */
export async function installVsix(folder: string) {
  const vsix = join(folder, "gravity-relay.vsix");
  const script = ["--import", "tsx", "scripts/package.ts", vsix];
  await promisify(execFile)(process.execPath, script, { cwd: ROOT });
  const zip = await openPromise(vsix);
  for await (const entry of zip.eachEntry()) {
    const file = join(folder, entry.fileName);
    mkdirSync(dirname(file), { recursive: true });
    await pipeline(await zip.openReadStreamPromise(entry), createWriteStream(file));
  }
  return join(folder, "extension");
}

/** Activates the extension in a process of its own, which must end cleanly once deactivated. */
export function openWindow(extension: string, options: WindowOptions) {
  const { home, env, hub = {}, remembered = {} } = options;
  const cwd = tempFolder();
  const child = fork(
    join(import.meta.dirname, "fake-editor.cjs"),
    [JSON.stringify({ ...options, extension, hub, remembered })],
    { cwd, env: { HOME: home, USERPROFILE: home, ...env }, execArgv: [], silent: true },
  );
  const exited = once(child, "exit");
  const dialogs: Dialog[] = [];
  const statuses: (Status | null)[] = [];
  const log: string[] = [];
  /** The files of its own that the extension required. */
  const loaded: string[] = [];
  const settingsRead = new Set<string>();
  /** What the extension had the editor do. */
  const editorCalls: unknown[][] = [];
  const calls: ((result: unknown) => void)[] = [];
  const answered = new Set<Dialog>();
  let stderr = "";

  child.stderr!.on("data", (chunk) => (stderr += chunk));
  child.on("message", (message) => {
    const { type, value } = Object(message);
    if (type === "dialog") dialogs.push(value);
    if (type === "status") statuses.push(value);
    if (type === "log") log.push(value);
    if (type === "loaded") loaded.push(value);
    if (type === "setting") settingsRead.add(value);
    if (type === "editor") editorCalls.push(value);
    if (type === "remember") Object.assign(remembered, value);
    if (type === "done") calls[value.call]!(value.result);
  });

  const call = (action: string, ...args: unknown[]) =>
    new Promise((resolve) => child.send({ call: calls.push(resolve) - 1, action, args }));

  async function close() {
    if (child.connected) child.disconnect();
    const patience = setTimeout(() => child.kill("SIGKILL"), 5000);
    const [code] = await exited;
    clearTimeout(patience);
    expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  }
  onTestFinished(close);

  return {
    cwd,
    dialogs,
    statuses,
    log,
    loaded,
    settingsRead,
    editorCalls,
    close,
    commands: () => call("commands"),
    /** Settles when the command has finished, which may take answers first. */
    run: (name: string) => call("run", `gravityRelay.${name}`),
    /** Has the extension look at its state again. All that it showed before has then arrived. */
    settle: () => call("touchFolders"),

    /** Waits for an open dialog, and answers it. With no answer, it is dismissed. */
    async answer(text: RegExp, answer?: string) {
      const open = () => dialogs.find((it) => !answered.has(it) && text.test(it.text));
      await expect.poll(open, { message: `a dialog matching ${text}` }).toBeDefined();
      const dialog = open()!;
      if (answer !== undefined && dialog.buttons) expect(dialog.buttons).toContain(answer);
      answered.add(dialog);
      await call("answer", dialog.id, ...(answer === undefined ? [] : [answer]));
      return dialog;
    },

    /** Waits until the status bar reads `Relay: <text>`. */
    async shows(text: string) {
      let status = statuses.at(-1);
      await expect
        .poll(() => (status = statuses.at(-1))?.text.replace(/^\$\(.+?\) /, "") ?? stderr)
        .toBe(`Relay: ${text}`);
      return status!;
    },
  };
}
