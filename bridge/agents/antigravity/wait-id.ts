import { WAITING, type Step } from "./wire.ts";

/** Which wait of which step. Its text form is the id that the relay keys a request by. */
export interface StepWait {
  trajectory: string;
  index: number;
  /** How many interactions the step had completed: one step can ask more than once. */
  turn: number;
  /** The key inside `requestedInteraction`, or empty unless there is exactly one. */
  variant: string;
  /** Undoing part of a conversation frees its indices for other steps. */
  createdAt: string;
}

export function stepWaitOf(trajectory: string, index: number, step: Step): StepWait {
  const [variant = "", other] = Object.keys(step.requestedInteraction);
  // Early builds record no interactions, but may list each time that the step began to wait.
  const { statusTransitions } = step.metadata.internalMetadata;
  const waits = statusTransitions.filter(({ updatedStatus }) => updatedStatus === WAITING).length;
  return {
    trajectory,
    index,
    turn: step.completedInteractions.length || Math.max(0, waits - 1),
    variant: other === undefined && /^\w{1,64}$/.test(variant) ? variant : "",
    createdAt: step.metadata.createdAt,
  };
}

export function formatWaitId({ trajectory, index, turn, variant, createdAt }: StepWait): string {
  return [trajectory, index, turn, variant, createdAt].join("/");
}

export function parseWaitId(id: string): StepWait | undefined {
  const [, trajectory = "", index, turn, variant = "", createdAt = ""] =
    /^([^/]*)\/(\d+)\/(\d+)\/(\w*)\/([^/]*)$/.exec(id) ?? [];
  if (index === undefined) return undefined;
  return { trajectory, index: Number(index), turn: Number(turn), variant, createdAt };
}
