import type { AgentContext } from "../agent-context.ts";
import type { Wait, WaitId } from "../agents/adapter.ts";
import { Timer } from "../timer.ts";

/** An agent's own dialog is kept back only while someone can answer in its place. */
export class Holds {
  private readonly held = new Map<string, { release: () => void; deadline: Timer }>();

  constructor(private readonly context: AgentContext) {}

  seen(wait: Wait): void {
    const { release } = wait;
    if (!release) return this.forget(wait);
    if (this.held.has(keyOf(wait))) return;
    const { timing, online, allowed } = this.context;
    const deadline = new Timer();
    this.held.set(keyOf(wait), { release, deadline });
    deadline.set(online() && allowed(wait) ? timing.postedMs : 0, () => this.release(wait));
  }

  posted(id: WaitId): void {
    this.held.get(keyOf(id))?.deadline.stop();
  }

  release(id: WaitId): void {
    const hold = this.held.get(keyOf(id));
    this.forget(id);
    hold?.release();
  }

  releaseAll(): void {
    const holds = [...this.held.values()];
    this.held.clear();
    for (const { release, deadline } of holds) {
      deadline.stop();
      release();
    }
  }

  forget(id: WaitId): void {
    this.held.get(keyOf(id))?.deadline.stop();
    this.held.delete(keyOf(id));
  }
}

export function keyOf({ conversation, wait }: WaitId): string {
  return JSON.stringify([conversation, wait]);
}
