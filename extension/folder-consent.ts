import { basename } from "node:path";
import * as vscode from "vscode";
import type { Folders } from "../bridge/state/folders.ts";
import { asText } from "./notify.ts";

const YES = "Enable";
const NO = "Not This Folder";

export function openFolders(): string[] {
  const folders = vscode.workspace.workspaceFolders ?? [];
  return folders.filter(({ uri }) => uri.scheme === "file").map(({ uri }) => uri.fsPath);
}

/** Gets the owner's yes or no for the folders of this window. */
export class FolderConsent {
  private readonly asked = new Set<string>();

  constructor(private readonly folders: Folders) {}

  /** The open folders that have no answer yet, and that this window has not asked about. */
  unasked(): string[] {
    return openFolders().filter(
      (folder) => !this.asked.has(folder) && this.folders.answer(folder) === undefined,
    );
  }

  /** Closing the question answers nothing: the folder stays off, and the next window asks again. */
  async ask(folder: string): Promise<void> {
    this.asked.add(folder);
    const answer = await vscode.window.showInformationMessage(
      `Enable Gravity Relay for ${asText(basename(folder))}? What the agent asks here will be posted in Discord, where the relay's owners can allow it.`,
      YES,
      NO,
    );
    if (answer !== undefined) this.folders.set(folder, answer === YES);
  }

  /** Asks rather than enables: this is one stray click on the status bar away. */
  async enable(): Promise<void> {
    const folder = await pickFolder("Enable Gravity Relay for which folder?");
    if (folder !== undefined) await this.ask(folder);
  }

  async disable(): Promise<void> {
    const folder = await pickFolder("Disable Gravity Relay for which folder?");
    if (folder !== undefined) this.folders.set(folder, false);
  }
}

async function pickFolder(title: string): Promise<string | undefined> {
  const folders = openFolders();
  if (folders.length === 0) throw new Error("This window has no folder.");
  return folders.length === 1 ? folders[0] : await vscode.window.showQuickPick(folders, { title });
}
