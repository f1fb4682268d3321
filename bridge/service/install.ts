import { mkdirSync, readFileSync, rmSync } from "node:fs";
import { SECOND_MS } from "../../protocol/limits.ts";
import { messageOf } from "../../protocol/parse.ts";
import { VERSION } from "../../protocol/version.ts";
import { writeState } from "../state/files.ts";
import { runningService } from "../state/roster.ts";
import {
  hasService,
  readServiceSettings,
  serviceFiles,
  type ServiceSettings,
} from "../state/service.ts";
import { createFile, ignoring, replaceFiles } from "../system/files.ts";
import { isOwnProcess } from "../system/processes.ts";
import { pollUntil } from "../system/timer.ts";
import { environmentToKeep } from "./environment.ts";
import { launcherScript } from "./launcher.ts";
import { managerFor } from "./managers/index.ts";
import { succeeds } from "./managers/manager.ts";
import { isLingering, setLingering } from "./managers/systemd.ts";

const START_MS = 15 * SECOND_MS;
const STOP_MS = 10 * SECOND_MS;

const ABOUT_VARIABLES = `# Variables for Gravity Relay's service and its agents, one NAME=value a line.
# The service starts again with them once no turn is running.
`;

export function canInstallService(home: string): Promise<boolean> {
  return succeeds(managerFor(home).probe());
}

/**
 * Installs or refreshes the service, and waits for it to run. `source` is its built program. One that
 * is running is not restarted from here: it does that itself, once that would end no turn.
 */
export async function installService(
  home: string,
  source: string,
  env: ServiceSettings["env"] = environmentToKeep(process.env),
): Promise<void> {
  const [manager, isNew] = [managerFor(home), !hasService(home)];
  await manager.probe().catch((error: unknown) => {
    const remedy = "Run `gravity-relay connect` instead.";
    const message = `No service can be installed from this session (${messageOf(error)}). ${remedy}`;
    throw new Error(message, { cause: error });
  });
  const settings = { ...readServiceSettings(home), version: VERSION, env, source };
  try {
    writeService(home, settings);
    await manager.install();
  } catch (error) {
    if (isNew) await manager.remove().catch(() => {});
    if (isNew) rmSync(serviceFiles(home).folder, { recursive: true, force: true });
    throw error;
  }
  if (process.platform === "linux" && (await isLingering()) === false) {
    const lingered = await setLingering(true);
    writeState(serviceFiles(home).settings, { ...settings, lingered });
  }
  await waitUntil(() => runningService(home), START_MS);
}

/** The program is copied, since npm may move or delete the package while the service runs. */
export function writeService(home: string, settings: ServiceSettings): void {
  const { folder, program, launcher, variables, settings: file } = serviceFiles(home);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  replaceFiles([[program, readFileSync(settings.source)]]);
  replaceFiles([[launcher, launcherScript(home, settings.env)]], { mode: 0o700 });
  ignoring(["EEXIST"], () => createFile(variables, ABOUT_VARIABLES));
  writeState(file, settings);
}

/** Gives a line if there was a service. With none, it asks the system nothing. */
export async function removeService(home: string): Promise<string[]> {
  if (!hasService(home)) return [];
  const [files, running] = [serviceFiles(home), runningService(home)];
  const lingered = readServiceSettings(home)?.lingered;
  await managerFor(home).remove();
  // A service that its manager has not stopped ends when it finds these gone.
  for (const file of [files.launcher, files.settings]) rmSync(file, { force: true });
  if (running) await waitUntil(() => !isOwnProcess(running.pid), STOP_MS);
  rmSync(files.folder, { recursive: true, force: true, maxRetries: 5 });
  if (lingered) await setLingering(false);
  return ["Removed the service."];
}

/** `pollUntil` alone would not keep a command's process alive. */
async function waitUntil(done: () => unknown, withinMs: number): Promise<void> {
  const alive = setInterval(() => {}, withinMs);
  await pollUntil(done, withinMs).finally(() => clearInterval(alive));
}
