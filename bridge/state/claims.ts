import { join } from "node:path";
import * as z from "zod";
import { CheckoutResult } from "../../protocol/changes.ts";
import { CommandResult } from "../../protocol/conversation.ts";
import { LIMITS } from "../../protocol/limits.ts";
import { Cause, Outcome } from "../../protocol/request.ts";
import { tryTo } from "../system/files.ts";
import {
  createState,
  describeWriteError,
  listState,
  pruneState,
  readState,
  writeState,
} from "./files.ts";

/** What the call to the agent showed. Even `accepted` is no proof that the agent acted on it. */
export const Delivery = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("accepted") }),
  /** The agent is known not to have taken the answer. */
  z.object({ kind: z.literal("refused"), detail: z.string(), cause: Cause.optional() }),
  z.object({ kind: z.literal("unknown") }),
]);
export type Delivery = z.infer<typeof Delivery>;

export const Claim = z.object({
  /** When the agent was called, or answered the call. */
  at: z.number(),
  /** When a decision's call went out, once `at` has moved on. */
  calledAt: z.number().optional(),
  delivery: Delivery,
  /** The final outcome, kept so that every repeat of the decision gets the same one. */
  outcome: Outcome.optional(),
  /** For a command: what to look for at the agent, the files left out, and its result. */
  mark: z.string().optional(),
  skipped: CommandResult.shape.skipped,
  result: CommandResult.optional(),
  /** For an action in a checkout: the bridge that carries it out, and what came of it. */
  pid: z.int().min(1).optional(),
  action: CheckoutResult.optional(),
});
export type Claim = z.infer<typeof Claim>;

/**
 * The decisions and commands that this machine has taken. Only the process that creates a claim's
 * file calls the agent, so a repeat from the relay, or a second window, never calls it twice.
 */
export class Claims {
  readonly folder: string;
  /** Claims that could not be written, so that at least this process repeats the same result. */
  private readonly unsaved = new Map<string, Claim>();

  constructor(home: string) {
    this.folder = join(home, "claims");
  }

  read(id: string): Claim | undefined {
    try {
      return this.unsaved.get(id) ?? readState(Claim, this.file(id));
    } catch {
      // The file is half written, so its writer may have gone on to call the agent.
      return { at: 0, delivery: { kind: "unknown" } };
    }
  }

  /** False if it was claimed already. Also if it cannot be stored, and `read` then gives a failure. */
  take(id: string, claim: Claim): boolean {
    try {
      return createState(this.file(id), claim);
    } catch (error) {
      const detail = describeWriteError(error);
      this.unsaved.set(id, {
        ...claim,
        outcome: claim.outcome ?? { result: "failed", waiting: true, cause: "declined", detail },
        result: claim.result ?? { result: "failed", detail },
      });
      return false;
    }
  }

  update(id: string, claim: Claim): void {
    if (tryTo(() => writeState(this.file(id), claim))) this.unsaved.delete(id);
    else this.unsaved.set(id, claim);
  }

  /** Removes the claims that the relay stopped repeating long ago. */
  prune(now: number): void {
    pruneState(listState(this.folder), now - LIMITS.historyMs);
    for (const [id, { at }] of this.unsaved)
      if (at < now - LIMITS.historyMs) this.unsaved.delete(id);
  }

  private file(id: string): string {
    return join(this.folder, `${id}.json`);
  }
}
