import { join } from "node:path";
import {
  canInstallService,
  hasService,
  installService,
  readServiceSettings,
  removeService,
  serviceCheck,
} from "../bridge/index.ts";
import { resolveStateHome } from "../bridge/local.ts";
import { isOlder } from "../protocol/releases.ts";
import type { Check } from "../protocol/routes.ts";
import { visible } from "../protocol/text.ts";
import { VERSION } from "../protocol/version.ts";
import { requirePairing } from "./folders.ts";
import type { OfferContext } from "./offers.ts";
import type { CliOptions } from "./usage.ts";

const PROGRAM = "service.cjs";

export async function installServiceCommand(options: CliOptions): Promise<number> {
  const { home, dist } = options;
  requirePairing(home);
  const had = hasService(home);
  await installService(home, join(dist, PROGRAM));
  console.log(had ? "Refreshed the service. It restarts once no turn is running." : "Installed.");
  const check = await serviceCheck(home);
  console.log(textOf(check));
  return check.state === "failed" ? 1 : 0;
}

export async function removeServiceCommand({ home }: CliOptions): Promise<void> {
  const [line = "No service is installed."] = await removeService(home);
  console.log(line);
}

export async function serviceStatusCommand({ home }: CliOptions): Promise<number> {
  const check = await serviceCheck(home);
  console.log(textOf(check));
  return check.state === "ok" ? 0 : 1;
}

export async function offerService(context: OfferContext): Promise<void> {
  const { home, dist, yes, confirm, say } = context;
  const settings = readServiceSettings(home);
  if (settings && isOlder(VERSION, settings.version)) return;
  if (!hasService(home)) {
    // Another state folder may be a temporary one, as the demo's is.
    if (home !== resolveStateHome() || !(await canInstallService(home))) return;
    const detail = "It starts at login and needs no terminal, so closing one ends no task.";
    // --yes is not taken as consent to leave a program running.
    if (yes || !(await confirm("Run Gravity Relay as a background service?", detail))) {
      return say("To relay with no terminal open: gravity-relay service install");
    }
  }
  // An installed service is brought up to this release, and keeps the environment that it has.
  await installService(home, join(dist, PROGRAM), settings?.env);
  say(`The service: ${textOf(await serviceCheck(home))}`);
}

function textOf({ detail, remedy }: Check): string {
  return visible([detail, remedy ?? []].flat().join("\n"));
}
