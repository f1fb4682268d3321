import * as vscode from "vscode";
import { registeredAgents } from "../bridge/agents/registry.ts";
import { Bridge } from "../bridge/bridge.ts";
import { observerCheck } from "../bridge/observer/check.ts";
import { resolveStateHome } from "../bridge/state/files.ts";
import { Folders } from "../bridge/state/folders.ts";
import { messageOf } from "../protocol/parse.ts";
import { VERSION } from "../protocol/version.ts";
import { Doctor } from "./doctor.ts";
import { editor } from "./editor.ts";
import { greet, openWalkthrough } from "./first-run.ts";
import { FolderConsent } from "./folder-consent.ts";
import { needsPairing } from "./look.ts";
import { showMenu } from "./menu.ts";
import { showError } from "./notify.ts";
import { ObserverControl } from "./observer/control.ts";
import { openInDiscord } from "./open-in-discord.ts";
import { pairInEditor } from "./pairing.ts";
import { editorProxy } from "./proxy.ts";
import { StatusBar } from "./status-bar.ts";
import { openFolders, windowFolders } from "./window-folders.ts";

let running: Bridge | undefined;

/** The relay and its token come from the state folder alone, which no workspace can choose. */
export function activate(context: vscode.ExtensionContext): void {
  const home = resolveStateHome();
  const log = vscode.window.createOutputChannel("Gravity Relay", { log: true });
  log.info(`Gravity Relay ${VERSION}`);

  const statusBar = new StatusBar();
  const folders = new Folders(home);
  const consent = new FolderConsent(folders);
  const observer = new ObserverControl(context, home, log, openFolders);
  const agents = observer.beside(registeredAgents({ exportsOf, editor }));
  const bridge = (running = new Bridge({
    home,
    folders: openFolders,
    agents,
    log,
    onChange,
    proxy: editorProxy,
  }));
  const doctor = new Doctor(() => ({
    home,
    agents,
    folders: openFolders(),
    proxy: editorProxy(),
    running: bridge.status(),
    more: [observerCheck(home)],
  }));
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

  const commands: Record<string, (argument: unknown) => Promise<void> | void> = {
    showMenu: () => showMenu(bridge.status(), windowFolders(folders)),
    getStarted: () => openWalkthrough(context),
    pair: () => pairInEditor(home),
    enableFolder: (path) => consent.enable(path),
    disableFolder: (path) => consent.disable(path),
    openInDiscord: () => openInDiscord(bridge),
    doctor: () => doctor.run(),
    createReport: () => doctor.createReport(),
    reconnect: () => bridge.reconnect(),
    showLog: () => log.show(),
    ...observer.commands,
  };
  context.subscriptions.push(
    log,
    statusBar,
    doctor,
    vscode.workspace.onDidChangeWorkspaceFolders(() => bridge.refresh()),
    ...Object.entries(commands).map(([name, action]) =>
      vscode.commands.registerCommand(`gravityRelay.${name}`, (argument: unknown) =>
        attempt(() => action(argument)),
      ),
    ),
  );
}

export async function deactivate(): Promise<void> {
  await running?.stop();
}

/** We never activate another extension: its start-up may download a program. */
function exportsOf(extensionId: string): unknown {
  const extension = vscode.extensions.getExtension<unknown>(extensionId);
  return extension && (extension.isActive ? extension.exports : {});
}
