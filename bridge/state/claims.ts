import { join } from "node:path";
import * as z from "zod";
import { CommandResult } from "../../protocol/conversation.ts";
import { LIMITS } from "../../protocol/limits.ts";
import { Outcome } from "../../protocol/request.ts";
import { Delivery } from "../agents/adapter.ts";
import { createState, hasCode, listState, pruneState, readState, writeState } from "./files.ts";

export const Claim = z.object({
  /** When the agent was called, or answered the call. */
  at: z.number(),
  /** When a decision's call went out, once `at` has moved on. */
  calledAt: z.number().optional(),
  delivery: Delivery,
  /** Once known for good, so that every repeat of the decision gets the same result. */
  outcome: Outcome.optional(),
  /** For a command: what to look for at the agent, the files left out, and its result. */
  mark: z.string().optional(),
  skipped: CommandResult.shape.skipped,
  result: CommandResult.optional(),
});
export type Claim = z.infer<typeof Claim>;

/** The decisions and commands that this machine took up. Only a claim's maker calls the agent. */
export class Claims {
  private readonly folder: string;

  constructor(home: string) {
    this.folder = join(home, "claims");
  }

  read(id: string): Claim | undefined {
    try {
      return readState(Claim, this.file(id));
    } catch {
      // Half written, so its maker may have gone on to call the agent.
      return { at: 0, delivery: { kind: "unknown" } };
    }
  }

  /** False if it was claimed already. */
  take(id: string, claim: Claim): boolean {
    try {
      createState(this.file(id), claim);
      return true;
    } catch (error) {
      if (hasCode(error, "EEXIST")) return false;
      throw error;
    }
  }

  update(id: string, claim: Claim): void {
    writeState(this.file(id), claim);
  }

  /** Long after the relay has stopped repeating a decision. */
  prune(now: number): void {
    pruneState(listState(this.folder), now - LIMITS.historyMs);
  }

  private file(id: string): string {
    return join(this.folder, `${id}.json`);
  }
}
