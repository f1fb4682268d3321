import * as vscode from "vscode";
import { visible } from "../protocol/text.ts";

const REMEDIES = { pair: "Pair Again", showLog: "Show Log" };

/** A notification turns `[label](command:…)` into a link, and folder names are not ours. */
export function asText(text: string): string {
  return visible(text).replaceAll("](", "] (");
}

/** Always with a button, because the editor cuts a notification that has none to one line. */
export async function showError(message: string, remedy: keyof typeof REMEDIES): Promise<void> {
  const text = `Gravity Relay: ${asText(message)}`;
  const chosen = await vscode.window.showErrorMessage(text, REMEDIES[remedy]);
  if (chosen !== undefined) await vscode.commands.executeCommand(`gravityRelay.${remedy}`);
}
