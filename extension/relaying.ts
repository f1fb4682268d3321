// A bundle of its own, which `lazy-bridge.ts` loads once a window has a use for it.
import * as vscode from "vscode";
import { Bridge, maskedLog, registeredAgents, StayAwake } from "../bridge/index.ts";
import type { Log } from "../bridge/local.ts";
import { observerCheck, ObserverControl } from "../observer/index.ts";
import { Doctor } from "./doctor.ts";
import { editor } from "./editor.ts";
import { editorWindow } from "./observer.ts";
import { openInDiscord } from "./open-in-discord.ts";
import { pairInEditor } from "./pairing.ts";
import { editorProxy } from "./proxy.ts";
import { openFolders } from "./window-folders.ts";

export interface RelayingOptions {
  context: vscode.ExtensionContext;
  home: string;
  log: Log;
  /** The bridge's status may have changed. */
  onChange: () => void;
}

/** This window's bridge, and the commands that need it or the network. */
export class Relaying {
  readonly bridge: Bridge;
  readonly doctor: Doctor;
  readonly observer: ObserverControl;
  readonly pair: (home: string) => Promise<void> = pairInEditor;
  readonly openInDiscord = (): Promise<void> => openInDiscord(this.bridge);

  constructor({ context, home, log, onChange }: RelayingOptions) {
    this.observer = new ObserverControl(editorWindow(context), home, maskedLog(log));
    const agents = this.observer.attach(registeredAgents({ exportsOf, editor }));
    this.bridge = new Bridge({
      home,
      folders: openFolders,
      agents,
      log,
      role: "editor",
      awake: new StayAwake(log),
      onChange,
      proxy: editorProxy,
    });
    this.doctor = new Doctor(() => ({
      home,
      agents,
      folders: openFolders(),
      proxy: editorProxy(),
      running: this.bridge.status(),
      more: [observerCheck(home)],
    }));
    context.subscriptions.push(this.observer, this.doctor);
  }
}

/** We never activate another extension: its start-up may download a program. */
function exportsOf(extensionId: string): unknown {
  const extension = vscode.extensions.getExtension<unknown>(extensionId);
  return extension && (extension.isActive ? extension.exports : {});
}
