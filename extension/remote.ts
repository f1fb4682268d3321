import { hostname } from "node:os";
import * as vscode from "vscode";

/** A WSL distribution has the host name of its Windows, and would look the same in Discord. */
export function machineName(): string {
  const distribution = vscode.env.remoteName === "wsl" && (process.env.WSL_DISTRO_NAME || "WSL");
  return distribution ? `${hostname()} (${distribution})` : hostname();
}

/** Why a window can be unpaired on a computer that its owner has paired. */
export function remoteNote(): string | undefined {
  const { remoteName } = vscode.env;
  if (remoteName === undefined) return undefined;
  return remoteName === "wsl"
    ? "This window runs in WSL, which is a machine of its own: pairing Windows does not pair it."
    : `This window runs on ${hostname()}, which is a machine of its own and needs its own pairing.`;
}
