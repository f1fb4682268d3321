import { SECOND_MS } from "../../../protocol/limits.ts";
import type { OffersResult } from "../../../protocol/repositories.ts";
import type { Bridges, Machine } from "./bridges.ts";
import type { Queries } from "./queries.ts";

/** With the look-ups around it, a list must fit in Discord's 3 s. Enabling is deferred. */
const LIST_MS = 1.5 * SECOND_MS;
const ENABLE_MS = 15 * SECOND_MS;

export interface OfferedRepository {
  machine: Machine;
  name: string;
}

/** The repositories that machines would enable. They are asked each time, so no name is stored. */
export class Offers {
  constructor(
    private readonly bridges: Bridges,
    private readonly queries: Queries,
  ) {}

  async list(): Promise<OfferedRepository[]> {
    const machines = new Map(
      this.bridges.online().map(({ peer }) => [peer.machine.id, peer.machine]),
    );
    const lists = [...machines.values()].map(async (machine) => {
      const { repositories = [] } = await this.ask(machine, LIST_MS);
      return repositories.map((name) => ({ machine, name }));
    });
    return (await Promise.all(lists)).flat();
  }

  /** The caller has checked that an owner asks. */
  enable({ machine, name }: OfferedRepository): Promise<OffersResult> {
    return this.ask(machine, ENABLE_MS, name);
  }

  private ask(machine: Machine, timeoutMs: number, enable?: string): Promise<OffersResult> {
    const socket = this.bridges.online(machine.id).find(({ peer }) => peer.bridge !== undefined);
    return this.queries.ask(socket, { type: "repositories", enable }, timeoutMs);
  }
}
