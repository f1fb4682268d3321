import * as z from "zod";
import type { Ask, Cause, Meaning, WaitRef } from "../../protocol/request.ts";
import type { Log } from "../log.ts";

/** `wait` never repeats within its conversation, and stays the same across restarts. */
export type WaitId = Pick<WaitRef, "conversation" | "wait">;

export interface Wait extends WaitId {
  title: string;
  /** Every folder that the conversation spans. Nothing is sent unless all of them are enabled. */
  folders: string[];
  ask: Ask;
}

/** What the call itself showed. Even `accepted` is no proof that the agent acted on it. */
export const Delivery = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("accepted") }),
  /** Known not to have been taken. */
  z.object({ kind: z.literal("refused"), detail: z.string() }),
  z.object({ kind: z.literal("unknown") }),
]);
export type Delivery = z.infer<typeof Delivery>;

export type Ending =
  /** The agent keeps a record of the answer that it took. */
  | { kind: "recorded"; answer: Meaning }
  /** There is no record, but the agent went on as it does when allowed, or when denied. */
  | { kind: "inferred"; allowed: boolean }
  /** An answer used up the prompt and failed the step. */
  | { kind: "misfired"; detail: string }
  | { kind: "gone"; cause?: Cause };

export type Sighting =
  /** `answer` applies to exactly the content in `wait`. It makes one call, and never throws. */
  | { kind: "waiting"; wait: Wait; answer(choice: string, reason?: string): Promise<Delivery> }
  | { kind: "ended"; ending: Ending }
  /** Not the same as ended: nothing may be closed on the strength of it. */
  | { kind: "unreadable"; detail: string; damaged?: true };

export interface Health {
  /** The agent can be read and answered. */
  ready: boolean;
  problem?: string;
  /** More on the problem, which may name folders that are off and so stays on this machine. */
  hint?: string;
  /** The last read that worked. */
  readAt?: number;
}

export interface AdapterContext {
  /** A real path. The adapter speaks of this workspace's conversations and no others. */
  folder: string;
  log: Log;
  /** May be told the same wait any number of times. */
  onWaiting(wait: Wait): void;
  /** A wait is no longer seen. `look` then says what became of it. */
  onMissing(id: WaitId): void;
  onHealth(): void;
}

/** One agent in one workspace. */
export interface Adapter {
  health(): Health;
  /** Reads the agent afresh, also for a wait from before this process started. Never throws. */
  look(id: WaitId): Promise<Sighting>;
  stop(): void;
}

export interface Agent {
  id: string;
  name: string;
  /** Calls nothing in `context` before it has returned. */
  start(context: AdapterContext): Adapter;
}

/** What the program around the bridge can offer to adapters. */
export interface Surroundings {
  /** An editor extension's exports: `{}` while it starts, and undefined if it is not installed. */
  exportsOf?(extensionId: string): unknown;
}
