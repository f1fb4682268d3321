import type { Delivery, InboundMessage, InboundResult } from "./message.ts";
import type { PollStore } from "./store.ts";

/** A project's new messages, and where its cursors go once it has taken them. */
export interface Batch {
  messages: InboundMessage[];
  /** The ids of messages that were edited or deleted. */
  changed: string[];
  cursors: { channel: string; last: bigint }[];
}

export type Deliver = (project: string, ...delivery: Delivery) => Promise<InboundResult>;

/**
 * The one way from Discord to a project, for a message that was polled and one that the Gateway
 * sent. Each is given once, oldest first. What waits here is only in memory, and is read again
 * from the cursors after an eviction or a failure.
 */
export class HandOver {
  /** When a project last took a message from someone who may act. */
  typedAt = 0;
  private waiting = new Map<string, Batch>();
  private running = false;

  constructor(
    private readonly store: PollStore,
    private readonly deliver: Deliver,
  ) {}

  get due(): boolean {
    return this.waiting.size > 0 && !this.running;
  }

  add(project: string, { messages, changed, cursors }: Batch): void {
    const before = this.waiting.get(project);
    this.waiting.set(project, {
      messages: [...(before?.messages ?? []), ...messages],
      changed: [...(before?.changed ?? []), ...changed],
      cursors: [...(before?.cursors ?? []), ...cursors],
    });
  }

  /** Calls the projects before anything is awaited, which `MessageSource` relies on. */
  async run(): Promise<void> {
    const batches = [...this.waiting];
    this.waiting = new Map();
    this.running = true;
    const results = await Promise.allSettled(batches.map((entry) => this.give(...entry)));
    this.running = false;
    const failed = results.find((result) => result.status === "rejected");
    if (!failed) return;
    // What arrived meanwhile must not pass the messages that were not taken.
    this.waiting.clear();
    throw failed.reason;
  }

  private async give(project: string, { messages, changed, cursors }: Batch): Promise<void> {
    const { store } = this;
    const page = [...new Map(messages.map((each) => [each.message.id, each])).values()]
      .filter(({ message }) => store.isUnread(message))
      .map((each) => (changed.includes(each.message.id) ? { ...each, current: false } : each))
      .sort((a, b) => Number(BigInt(a.message.id) - BigInt(b.message.id)));
    if (page.length + changed.length > 0) {
      const delivery: Delivery = [page, changed, store.state.explained];
      const { active, explained } = await this.deliver(project, ...delivery);
      if (active) {
        this.typedAt = Date.now();
        store.noteActivity("person");
      }
      if (explained) store.update({ explained });
    }
    // A refused message must not be read again later, when its author may have been given access.
    for (const { channel, last } of cursors) store.advance(channel, last);
    for (const { message } of page) store.markRead(message);
    if (cursors.length > 0) store.saveCursors();
  }
}
