import * as vscode from "vscode";
import type { BridgeStatus } from "../bridge/bridge.ts";

interface Look {
  icon: string;
  text: string;
  detail: string;
  command: "pair" | "enableFolder" | "showLog";
  warn?: boolean;
}

export function showStatus(item: vscode.StatusBarItem, status: BridgeStatus): void {
  const { icon, text, detail, command, warn } = lookOf(status);
  const reads = status.agents.flatMap(({ name, readAt }) =>
    readAt === undefined ? [] : [`${name} last read at ${new Date(readAt).toLocaleTimeString()}.`],
  );
  item.text = `$(${icon}) Relay: ${text}`;
  item.tooltip = [detail, ...reads].join("\n");
  item.command = `gravityRelay.${command}`;
  item.accessibilityInformation = { label: `Gravity Relay: ${text}` };
  item.backgroundColor = warn
    ? new vscode.ThemeColor("statusBarItem.warningBackground")
    : undefined;
  item.show();
}

function lookOf({ state, agents, openRequests }: BridgeStatus): Look {
  const trouble = (text: string, detail: string, command: Look["command"] = "showLog"): Look => ({
    icon: "warning",
    text,
    detail,
    command,
    warn: true,
  });
  const fine = (icon: string, text: string, detail: string): Look => ({
    icon,
    text,
    detail,
    command: "showLog",
  });
  switch (state.name) {
    case "unpaired":
      return { ...fine("plug", "not paired", "Click to pair this machine."), command: "pair" };
    case "no_folder":
      return {
        ...fine("circle-slash", "off", "Click to enable this folder."),
        command: "enableFolder",
      };
    case "connecting":
      return fine("sync~spin", "connecting", "Connecting to the relay.");
    case "offline":
      return trouble("offline", state.problem);
    case "too_new":
      return trouble("relay outdated", state.problem);
    case "refused":
    case "broken":
      return trouble("pair again", state.problem, "pair");
    case "online": {
      const ailing = agents.find(({ ready, problem }) => !ready || problem !== undefined);
      if (ailing) {
        const detail = ailing.problem ?? `Looking for ${ailing.name}.`;
        return trouble(ailing.ready ? "degraded" : "no agent", detail);
      }
      return openRequests > 0
        ? fine("bell-dot", `${openRequests} waiting`, "Answer in Discord, or here.")
        : fine("radio-tower", "connected", "Requests from this folder go to Discord.");
    }
  }
}
