import * as vscode from "vscode";
import { visible } from "../protocol/text.ts";

/** A notification turns `[label](command:…)` into a link, and folder names are not ours. */
export function asText(text: string): string {
  return visible(text).replaceAll("](", "] (");
}

export function showError(message: string): void {
  void vscode.window.showErrorMessage(`Gravity Relay: ${asText(message)}`);
}
