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
        ...fine("circle-slash", "off", "Nothing from this folder is sent. Click to enable it."),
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
      for (const { ready, problem } of agents) {
        if (problem !== undefined) return trouble(ready ? "degraded" : "no agent", problem);
      }
      // A first search that is still running is no cause for a warning.
      const sought = agents.find(({ ready }) => !ready);
      if (sought) return fine("sync~spin", "connecting", `Looking for ${sought.name}.`);
      return openRequests > 0
        ? fine("comment-discussion", `${openRequests} waiting`, "Answer in Discord, or here.")
        : fine("check", "connected", "Requests from this folder go to Discord.");
    }
  }
}
