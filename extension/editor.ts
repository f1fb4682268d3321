import * as vscode from "vscode";
import type { Editor } from "../bridge/agents/adapter.ts";
import { openFolders } from "./folder-consent.ts";

/** This window, as adapters may use it. */
export const editor: Editor = {
  commands: async () => await vscode.commands.getCommands(true),
  run: async (command, ...args) => await vscode.commands.executeCommand(command, ...args),
  async focus(path) {
    await vscode.window.showTextDocument(vscode.Uri.file(path), { preserveFocus: false });
  },
  activeFile: () => vscode.window.activeTextEditor?.document.uri.fsPath,
  folders: openFolders,
  isDirty(path) {
    const { fsPath } = vscode.Uri.file(path);
    return vscode.workspace.textDocuments.some(
      ({ uri, isDirty }) => isDirty && uri.fsPath === fsPath,
    );
  },
};
