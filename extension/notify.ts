import * as vscode from "vscode";
import { visible } from "../protocol/text.ts";

/** Escapes outside text for a notification, which would turn `[label](command:…)` into a link. */
export function asText(text: string): string {
  return visible(text).replaceAll("](", "] (");
}

/** Escapes outside text for a menu, which would turn `$(name)` into an icon. */
export function asLabel(text: string): string {
  return visible(text.replace(/\s+/g, " ")).replaceAll("$(", "$\u200a(");
}

export async function runCommand(name: string, ...args: unknown[]): Promise<void> {
  await vscode.commands.executeCommand(`gravityRelay.${name}`, ...args);
}

/** A notification whose buttons run our commands. Without buttons, the editor shows only one line. */
export async function offer(
  show: (text: string, ...buttons: string[]) => Thenable<string | undefined>,
  text: string,
  buttons: Record<string, string>,
): Promise<void> {
  const chosen = await show(text, ...Object.keys(buttons));
  const command = chosen && buttons[chosen];
  if (command) await runCommand(command);
}

export async function showError(message: string, buttons: Record<string, string>): Promise<void> {
  await offer(vscode.window.showErrorMessage, `Gravity Relay: ${asText(message)}`, buttons);
}
