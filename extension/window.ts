import * as vscode from "vscode";
import { Folders, resolveStateHome } from "../bridge/local.ts";
import { messageOf } from "../protocol/parse.ts";
import { VERSION } from "../protocol/version.ts";
import { greet, openWalkthrough } from "./first-run.ts";
import { FolderConsent } from "./folder-consent.ts";
import { LazyBridge } from "./lazy-bridge.ts";
import { needsPairing } from "./window-status.ts";
import type { EditorCommand } from "./main.ts";
import { showMenu } from "./menu.ts";
import { showError } from "./notify.ts";
import { StatusBar } from "./status-bar.ts";
import { windowFolders } from "./window-folders.ts";

export interface Running {
  bridge: LazyBridge;
  run(command: EditorCommand, argument: unknown): Promise<void>;
}

/** The relay and its token come from the state folder alone, which no workspace can choose. */
export function startWindow(context: vscode.ExtensionContext): Running {
  const home = resolveStateHome();
  const log = vscode.window.createOutputChannel("Gravity Relay", { log: true });
  log.info(`Gravity Relay ${VERSION}`);

  const statusBar = new StatusBar();
  const folders = new Folders(home);
  const consent = new FolderConsent(folders);
  const bridge = new LazyBridge({ context, home, log, onChange });
  let stateBefore: string | undefined;

  function onChange(): void {
    const [status, open] = [bridge.status(), windowFolders(folders)];
    statusBar.show(status, open);
    if (open.length === 0) return;
    const { state } = status;
    if (state.name !== stateBefore) {
      if (state.name === "unpaired") void attempt(() => greet(context));
      if (state.name === "refused") void showError(state.problem, { "Pair Again": "pair" });
    }
    stateBefore = state.name;
    if (needsPairing(status)) return;
    for (const folder of consent.unasked(open)) void attempt(() => consent.ask(folder));
  }

  async function attempt(action: () => Promise<void> | void): Promise<void> {
    try {
      await action();
      bridge.refresh();
    } catch (error) {
      log.warn(messageOf(error));
      void showError(messageOf(error), { "Show Log": "showLog" });
    }
  }

  const commands: Record<EditorCommand, (argument: unknown) => Promise<void> | void> = {
    showMenu: () => showMenu(bridge.status(), windowFolders(folders)),
    getStarted: () => openWalkthrough(context),
    pair: async () => (await bridge.load()).pair(home),
    enableFolder: (path) => consent.enable(path),
    disableFolder: (path) => consent.disable(path),
    openInDiscord: async () => (await bridge.load()).openInDiscord(),
    doctor: async () => (await bridge.load()).doctor.run(),
    createReport: async () => (await bridge.load()).doctor.createReport(),
    reconnect: async () => (await bridge.load()).bridge.reconnect(),
    showLog: () => log.show(),
    enableObserver: async () => (await bridge.load()).observer.enable(),
    disableObserver: async () => (await bridge.load()).observer.disable(),
    inspectObserver: async () => (await bridge.load()).observer.inspect(),
  };
  context.subscriptions.push(log, statusBar);
  return { bridge, run: (name, argument) => attempt(() => commands[name](argument)) };
}
