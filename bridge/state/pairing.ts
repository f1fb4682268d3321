import { chmodSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { PairReply } from "../../protocol/routes.ts";
import { readState, writeState } from "./files.ts";

const Pairing = PairReply.extend({
  relay: z.url({ protocol: /^https?$/ }),
  name: z.string(),
  /** Keys the digests of requests. It never leaves this machine. */
  digestKey: z.string().min(32),
});
export type Pairing = z.infer<typeof Pairing>;

export function readPairing(home: string): Pairing | undefined {
  return readState(Pairing, join(home, "pairing.json"));
}

export function savePairing(home: string, pairing: Pairing): void {
  writeState(join(home, "pairing.json"), pairing);
  // The folder may have been made by someone else, with looser permissions.
  chmodSync(home, 0o700);
}
