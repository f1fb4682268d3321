import { messageOf } from "../../protocol/parse.ts";

/** Lines for a person to read. They hold no token and nothing that an agent wrote. */
export interface Log {
  info(line: string): void;
  warn(line: string): void;
}

/** For work whose failure only needs a warning. `lead` goes before the error's own message. */
export function warnIfFails(log: Log, work: () => void, lead = ""): void {
  try {
    work();
  } catch (error) {
    log.warn(lead + messageOf(error));
  }
}
