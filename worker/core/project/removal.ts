import { MINUTE_MS, SECOND_MS } from "../../../protocol/limits.ts";
import type { Database } from "../../database.ts";
import { Feature, type Shared } from "../feature.ts";
import type { OtherProjects } from "./admission.ts";

/** How long an owner has to confirm. */
const CONFIRM_MS = 5 * MINUTE_MS;
/** Time for the reply to reach the channel, and for a bridge that is connecting to arrive. */
const GRACE_MS = 2 * SECOND_MS;

/** Forgets a project: its rows at once, then its channel, and last its place in the Directory. */
export class Removal extends Feature {
  constructor(
    shared: Shared,
    private readonly db: Database,
    private readonly others: OtherProjects,
  ) {
    super(shared);
  }

  /** `question` is the interaction that asked the owner to confirm. False if it is old, or spent. */
  forget(question: string, askedAt: number): boolean {
    const forgotten = this.transact(() => {
      const fresh = Date.now() - askedAt < CONFIRM_MS;
      if (!this.project.find() || !fresh || !this.project.claimInteraction(`${question}f`))
        return false;
      this.publisher.deleteChannel(Date.now() + GRACE_MS);
      this.project.forget(Date.now());
      return true;
    });
    if (forgotten) this.reconnectBridges();
    return forgotten;
  }

  /** Removes what is left. Call it only while no call to Discord is in flight. */
  async finish(): Promise<void> {
    const row = this.project.find();
    if (!row?.forgotten_at || Date.now() < this.nextDue()) return;
    if (row.channel_id !== null) {
      // This channel was being created when the project was forgotten.
      this.publisher.deleteChannel(Date.now());
      return this.project.forget(row.forgotten_at);
    }
    await this.others.directory.forget(row.id, row.forgotten_at);
    if (this.project.get().forgotten_at !== null) return this.db.transaction(() => this.db.clear());
    // A bridge joined meanwhile. Connecting again lists it again, so that a revocation finds it.
    this.reconnectBridges();
  }

  nextDue(): number {
    const forgottenAt = this.project.find()?.forgotten_at;
    const ready = forgottenAt && !this.publisher.isChangingChannel();
    return ready ? forgottenAt + GRACE_MS : Infinity;
  }

  private reconnectBridges(): void {
    this.bridges.close(1012, "Forgotten");
  }
}
