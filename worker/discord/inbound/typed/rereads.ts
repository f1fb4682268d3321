import { MINUTE_MS, SECOND_MS } from "../../../../protocol/limits.ts";
import type { PromptContent } from "../../../core/commands/content.ts";
import type { Prompt } from "../../../core/commands/store.ts";
import type { ProjectCore } from "../../../core/project-core.ts";
import { ERROR, Identified, type Rest, type RestFailure } from "../../api/rest.ts";
import { promptContentOf } from "./meaning.ts";
import { MessagePage, PAGE_SIZE } from "./message.ts";
import { NameCache } from "./names.ts";

const LONGEST_WAIT_MS = 5 * MINUTE_MS;

/**
 * Reads a waiting prompt's messages again, so that the agent gets what Discord shows now. Polling
 * sees no edit or deletion, and the Gateway may drop one. The Drainer runs it.
 */
export class MessageRereads {
  private readonly names: NameCache;

  constructor(
    guild: string,
    private readonly core: Pick<ProjectCore, "commandStore" | "typedPrompts">,
  ) {
    this.names = new NameCache(guild);
  }

  nextDue(): number {
    return this.core.commandStore.nextReread()?.reread?.at ?? Infinity;
  }

  async step(rest: Rest): Promise<void> {
    const { commandStore, typedPrompts } = this.core;
    const command = commandStore.nextReread();
    if (command?.order.kind !== "prompt" || !command.order.messages) return;
    const result = await this.read(command.order.messages, rest);
    if (Array.isArray(result)) return typedPrompts.applyReread(command, result);
    const backoffMs = Math.min(SECOND_MS * 2 ** (command.reread?.failures ?? 0), LONGEST_WAIT_MS);
    typedPrompts.postponeReread(command, result.kind === "limited" ? result.waitMs : backoffMs);
  }

  /** One listing holds all of a prompt's messages, and leaves out those that were deleted. */
  private async read(
    { channel, ids }: NonNullable<Prompt["messages"]>,
    rest: Rest,
  ): Promise<PromptContent[] | RestFailure> {
    const [after, limit] = [BigInt(ids[0] ?? 1) - 1n, ids.length > 1 ? PAGE_SIZE : 1];
    const path = `/channels/${channel}/messages?after=${after}&limit=${limit}`;
    const page = await rest({ method: "GET", path, reply: MessagePage });
    if (page.kind === "refused" && page.code === ERROR.unknownChannel) return [];
    if (page.kind !== "ok") return page;
    const parts: PromptContent[] = [];
    for (const message of page.value.toReversed().filter(({ id }) => ids.includes(id))) {
      if (!("author" in message)) return { kind: "unknown", message: "The message is unreadable" };
      const failure = await this.names.lookUp(message, rest);
      if (failure) return failure;
      parts.push(promptContentOf(message, this.names.names));
    }
    if (parts.length > 0) return parts;
    // A listing is also empty for a bot that may not read the history, so a deletion is confirmed.
    const gone = await rest({
      method: "GET",
      path: `/channels/${channel}/messages/${ids[0]}`,
      reply: Identified,
    });
    if (gone.kind === "refused" && gone.code === ERROR.unknownMessage) return [];
    return gone.kind === "ok" ? { kind: "unknown", message: "The message was not listed" } : gone;
  }
}
