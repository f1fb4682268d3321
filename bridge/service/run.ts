import { setTimeout as pause } from "node:timers/promises";
import { VERSION } from "../../protocol/version.ts";
import { registeredAgents } from "../agents/registry.ts";
import { Bridge } from "../bridge.ts";
import { hasService, serviceFiles } from "../state/service.ts";
import { readDotEnv } from "../system/dot-env.ts";
import { StayAwake } from "../system/stay-awake.ts";
import { TIMING } from "../system/timing.ts";
import { maskedLog } from "../masking/log.ts";
import { boundedLog } from "./log.ts";
import { ServiceUpdates } from "./updates.ts";

/**
 * Relays every enabled folder, and waits while there is none or no pairing. It returns once
 * `stopped` resolves, the service is removed, or it is due to start again and that would end no turn.
 */
export async function runService(home: string, stopped: Promise<void>): Promise<void> {
  const files = serviceFiles(home);
  const log = maskedLog(boundedLog(files.log));
  process.on("uncaughtExceptionMonitor", (error) => log.warn(`Crashed: ${error.stack}`));
  const updates = new ServiceUpdates(home, log);
  Object.assign(process.env, readDotEnv(files.variables));
  log.info(`Gravity Relay ${VERSION} started.`);
  const agents = registeredAgents();
  const bridge = new Bridge({ home, role: "service", agents, log, awake: new StayAwake(log) });

  const outdated = async (): Promise<void> => {
    do await pause(TIMING.stateMs);
    while (hasService(home) && (!(await updates.isStale()) || bridge.isBusy()));
  };
  await Promise.race([stopped, outdated()]);
  await bridge.stop();
  log.info("Stopped.");
}
