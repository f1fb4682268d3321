import type { Log } from "../system/log.ts";
import { maskText } from "./index.ts";

/** A line can quote an agent's or git's error, and people paste logs into reports. */
export function maskedLog(log: Log): Log {
  return { info: (line) => log.info(maskText(line)), warn: (line) => log.warn(maskText(line)) };
}
