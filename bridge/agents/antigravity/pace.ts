import { MINUTE_MS, SECOND_MS } from "../../../protocol/limits.ts";

export const PACE = {
  callMs: 10 * SECOND_MS,
  probeMs: 3 * SECOND_MS,
  /** Without a stream: a running conversation's steps, and those of one that only waits. */
  stepsMs: 200,
  waitingStepsMs: SECOND_MS,
  /** Without a stream: the list of conversations soon after activity, and otherwise. */
  listMs: 500,
  idleListMs: 2 * SECOND_MS,
  /** With streams: a read now and then, in case one has gone quiet without ending. */
  safetyMs: 30 * SECOND_MS,
  /** With streams: how soon a reply that is still growing is read, for its progress. */
  growingMs: SECOND_MS,
  /** During a turn: its artifacts. */
  artifactsMs: 2 * SECOND_MS,
  /** A stream starts with every step, so it is kept for a while between turns. */
  lingerMs: 10 * MINUTE_MS,
  /** A server this new may not have loaded a conversation yet. */
  startingMs: MINUTE_MS,
  /** The longest wait between searches with no server, and with one. */
  searchMs: 10 * SECOND_MS,
  rescanMs: 2 * MINUTE_MS,
};
export type Pace = typeof PACE;
