import type { Transact } from "../database.ts";
import type { Bridges } from "./machines/bridges.ts";
import type { ProjectStore } from "./project/store.ts";
import type { Publisher } from "./views.ts";

/** What a project's features share: its row, its transactions, and the ways out to machines and people. */
export interface Shared {
  project: ProjectStore;
  transact: Transact;
  bridges: Bridges;
  publisher: Publisher;
}

/** A feature names in its own constructor the stores and the other features that it uses. */
export abstract class Feature {
  protected readonly project: ProjectStore;
  protected readonly transact: Transact;
  protected readonly bridges: Bridges;
  protected readonly publisher: Publisher;

  constructor(shared: Shared) {
    this.project = shared.project;
    this.transact = shared.transact;
    this.bridges = shared.bridges;
    this.publisher = shared.publisher;
  }
}
