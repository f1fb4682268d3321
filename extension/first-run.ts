import * as vscode from "vscode";
import { asText, offer } from "./notify.ts";
import { machineName, remoteNote } from "./remote.ts";

export async function openWalkthrough({ extension }: vscode.ExtensionContext): Promise<void> {
  const open = (): Thenable<unknown> =>
    vscode.commands.executeCommand("workbench.action.openWalkthrough", `${extension.id}#start`);
  // Twice: the first call may only make the editor load its walkthroughs, and show its own.
  await open();
  await open();
}

/** Greets the user once for each unpaired machine. All of an editor's remotes share `globalState`. */
export async function greet(context: vscode.ExtensionContext): Promise<void> {
  const key = `greeted ${machineName()}`;
  if (context.globalState.get(key)) return;
  await context.globalState.update(key, true);
  const note = remoteNote();
  if (note === undefined) return openWalkthrough(context);
  const text = `Gravity Relay is not paired. ${asText(note)}`;
  await offer(vscode.window.showInformationMessage, text, {
    Pair: "pair",
    "Get Started": "getStarted",
  });
}
