import { isAcpId } from "./acp/ids.ts";
import type { Adapter, Agent, Health, Order, Prepared, Sighting, WaitId } from "./adapter.ts";
import type { Description, DeskPart, PartContext, User } from "./description.ts";
import { findProgram } from "./programs.ts";

export function terminalAgent(agent: Description, user: User): Agent {
  return {
    id: agent.id,
    name: agent.name,
    standby: true,
    async examine() {
      const path = findProgram(agent.program, user.env);
      return path === undefined ? undefined : { state: "ok", detail: `Installed, as ${path}.` };
    },
    start: (context) => new TerminalAgent({ ...context, agent, user }),
  };
}

/** One adapter from two parts. A conversation can move between them, but a turn or a wait cannot. */
class TerminalAgent implements Adapter {
  private readonly desk: DeskPart | undefined;

  constructor(context: PartContext) {
    this.desk = context.agent.hooks?.start(context);
  }

  health(): Health {
    return this.desk?.health() ?? { ready: false, absent: true };
  }

  async look(id: WaitId): Promise<Sighting> {
    return this.ownerOf(id.wait)?.look(id) ?? { kind: "ended", ending: { kind: "gone" } };
  }

  resume(conversation: string, turn: string): void {
    this.ownerOf(turn)?.resume(conversation, turn);
  }

  async prepare(order: Order): Promise<Prepared> {
    const detail = "No terminal is running this conversation.";
    const part = await this.partFor(order);
    return part?.prepare(order) ?? { kind: "declined", result: { result: "failed", detail } };
  }

  async verify(order: Order, mark: string, last: boolean): Promise<boolean> {
    return this.ownerOf(mark)?.verify(order, mark, last) ?? false;
  }

  stop(): void {
    this.desk?.stop();
  }

  private async partFor(order: Order): Promise<Adapter | undefined> {
    if (order.kind === "stop") return this.ownerOf(order.turn);
    const atDesk = order.kind === "prompt" && (await this.desk?.holds(order.conversation));
    return atDesk ? this.desk : undefined;
  }

  private ownerOf(id: string): Adapter | undefined {
    return isAcpId(id) ? undefined : this.desk;
  }
}
