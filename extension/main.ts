import * as vscode from "vscode";
import { registeredAgents } from "../bridge/agents/registry.ts";
import { Bridge } from "../bridge/bridge.ts";
import { resolveStateHome } from "../bridge/state/files.ts";
import { Folders } from "../bridge/state/folders.ts";
import { messageOf } from "../protocol/parse.ts";
import { VERSION } from "../protocol/version.ts";
import { editor } from "./editor.ts";
import { FolderConsent, openFolders } from "./folder-consent.ts";
import { showError } from "./notify.ts";
import { pairInEditor } from "./pairing.ts";
import { showStatus } from "./status-bar.ts";

let running: Bridge | undefined;

/** Reads no editor setting, so a workspace can neither redirect the relay nor supply a token. */
export function activate(context: vscode.ExtensionContext): void {
  const home = resolveStateHome();
  const log = vscode.window.createOutputChannel("Gravity Relay", { log: true });
  const item = vscode.window.createStatusBarItem("status", vscode.StatusBarAlignment.Right);
  item.name = "Gravity Relay";
  log.info(`Gravity Relay ${VERSION}`);

  const consent = new FolderConsent(new Folders(home));
  const agents = registeredAgents({ exportsOf, editor });
  const bridge = (running = new Bridge({ home, folders: openFolders, agents, log, onChange }));
  let wasRefused = false;

  function onChange(): void {
    if (openFolders().length === 0) return item.hide();
    const status = bridge.status();
    const { state } = status;
    showStatus(item, status);
    if (state.name === "refused" && !wasRefused) void showError(state.problem, "pair");
    wasRefused = state.name === "refused";
    if (["unpaired", "refused", "broken"].includes(state.name)) return;
    for (const folder of consent.unasked()) void attempt(() => consent.ask(folder));
  }

  async function attempt(action: () => Promise<void> | void): Promise<void> {
    try {
      await action();
      bridge.refresh();
    } catch (error) {
      log.warn(messageOf(error));
      void showError(messageOf(error), "showLog");
    }
  }

  const commands = {
    pair: () => pairInEditor(home),
    enableFolder: () => consent.enable(),
    disableFolder: () => consent.disable(),
    reconnect: () => bridge.reconnect(),
    showLog: () => log.show(),
  };
  context.subscriptions.push(
    log,
    item,
    vscode.workspace.onDidChangeWorkspaceFolders(() => bridge.refresh()),
    ...Object.entries(commands).map(([name, action]) =>
      vscode.commands.registerCommand(`gravityRelay.${name}`, () => attempt(action)),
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
