// An adapter on its own, with the test in the bridge's place.
import { expect, onTestFinished } from "vitest";
import * as z from "zod";
import { Pool, type Bounds } from "../../bridge/agents/acp/pool.ts";
import type {
  Agent,
  Order,
  PromptOrder,
  Reply,
  Wait,
  WaitId,
} from "../../bridge/agents/adapter.ts";
import { describedAgent } from "../../bridge/agents/registry.ts";
import { terminalAgent } from "../../bridge/agents/terminal-agent.ts";
import {
  EVENTS,
  type CommandResult,
  type ConversationEvent,
  type Progress,
} from "../../protocol/conversation.ts";
import { Ask, Id, type Meaning } from "../../protocol/request.ts";
import { installStandIns, type Handlers } from "./acp.ts";
import { tempFolder } from "./process.ts";

export type Mounted = ReturnType<typeof mount>;

export function promptOrder(
  conversation: string,
  text: string,
  more: Partial<PromptOrder> = {},
): PromptOrder {
  return { kind: "prompt", conversation, text, files: [], acceptEdits: false, ...more };
}

export function mount(agent: Agent, place: { folder: string; stateHome: string }) {
  const waits: Wait[] = [];
  const missing: WaitId[] = [];
  const events: ConversationEvent[] = [];
  const progress: Progress[] = [];
  const adapter = agent.start({
    ...place,
    log: { info() {}, warn() {} },
    onWaiting: (wait) => void waits.push(wait),
    onMissing: (id) => void missing.push(id),
    onEvent: (_, event) => void events.push(event),
    onProgress: (_, now) => void progress.push(now),
    onHealth() {},
    caughtUp: async () => {},
  });
  onTestFinished(() => {
    adapter.stop();
    for (const wait of waits) z.object({ wait: Id, conversation: Id, ask: Ask }).parse(wait);
    for (const event of events)
      expect(Object.values(EVENTS).some((it) => it.safeParse(event).success)).toBe(true);
  });
  const told = <Type extends ConversationEvent["type"]>(type: Type) =>
    events.filter(
      (event): event is Extract<ConversationEvent, { type: Type }> => event.type === type,
    );

  async function order(given: Order): Promise<CommandResult> {
    const prepared = await adapter.prepare(given);
    if (prepared.kind === "declined") return prepared.result;
    const result = await prepared.send();
    if (!result) await expect.poll(() => adapter.verify(given, prepared.mark, false)).toBe(true);
    return { skipped: prepared.skipped, ...(result ?? { result: "delivered" }) };
  }

  return {
    adapter,
    waits,
    missing,
    events,
    progress,
    told,
    order,
    said: () => told("said").map(({ text }) => text),
    /** The latest report of the wait that holds this text. */
    async waitFor(text: string) {
      const find = () => waits.findLast(({ ask }) => JSON.stringify(ask).includes(text));
      await expect.poll(find).toBeDefined();
      return find()!;
    },
    async answer(wait: Wait, meaning: Meaning, more: Partial<Reply> = {}) {
      const sighting = await adapter.look(wait);
      if (sighting.kind !== "waiting") throw new Error(`It is ${sighting.kind}.`);
      const choice = sighting.wait.ask.choices.find((each) => each.meaning === meaning)!.id;
      return sighting.answer({ choice, ...more });
    },
    async endingOf(wait: WaitId) {
      await expect.poll(() => adapter.look(wait)).toHaveProperty("kind", "ended");
      const sighting = await adapter.look(wait);
      return sighting.kind === "ended" ? sighting.ending : undefined;
    },
    /** Waits for the end of the latest turn. */
    async turnEnd() {
      const find = () =>
        told("turn_end").find(({ turn }) => turn === told("turn_start").at(-1)?.turn);
      await expect.poll(find).toBeDefined();
      return find()!;
    },
    stopTurn: (conversation: string) =>
      order({ kind: "stop", conversation, turn: told("turn_start").at(-1)!.turn }),
  };
}

/** A terminal agent's adapter, beside a stand-in for its program. */
export async function mountStandIn(
  id: string,
  handlers: Handlers = {},
  bounds: Partial<Bounds> = {},
) {
  const standIn = await installStandIns([id], handlers);
  const place = { folder: tempFolder(), stateHome: tempFolder() };
  const another = (agent = describedAgent(id)) =>
    mount(terminalAgent(agent, standIn.user, new Pool(bounds)), place);
  const first = another();
  return {
    ...standIn,
    ...place,
    ...first,
    /** As in another bridge, or the same after a restart. */
    another,
    /** A new conversation, in its first turn. */
    async begin(text = "Begin", on = first) {
      const started = await on.order({ kind: "start" });
      expect(started).toMatchObject({ result: "started" });
      const conversation = started.conversation!;
      expect(await on.order(promptOrder(conversation, text))).toMatchObject({
        result: "delivered",
      });
      return { conversation, peer: await standIn.prompted(text) };
    },
  };
}
