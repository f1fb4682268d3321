import { setTimeout as pause } from "node:timers/promises";
import { ratio, type Figure, type Options } from "./figures.ts";
import { openSocket } from "./socket.ts";
import { range, ROOMY, startStage, until, type Defer } from "./stage.ts";

const QUEUED = 1000;
const THREADS = 10;

async function projectWithCards(defer: Defer, count: number) {
  const stage = await startStage(defer, { discord: ROOMY });
  const socket = await openSocket(defer, stage, (await stage.pair()).token, 1);
  for (const index of range(count)) socket.ask(`chat-${index % THREADS}`, `make-${index}`);
  const open = () => stage.discord.messages().filter((it) => it.buttons.includes("Allow once"));
  await until("the cards", () => open().length === count);
  return { stage, socket, cards: open(), times: new Array<number>() };
}

/** Clicks in two relays by turns. One has nothing to do, and the other cannot reach Discord. */
export async function stall(defer: Defer, { quick }: Options): Promise<Figure[]> {
  const [warm, count] = quick ? [5, 25] : [20, 200];
  const both = await Promise.all(range(2).map(() => projectWithCards(defer, count)));
  const [idle, stalled] = [both[0]!, both[1]!];
  const click = async (index: number) => {
    for (const { stage, cards, times } of both) {
      const { elapsedMs, callback } = await stage.discord.click(cards[index]!, "Allow once");
      if (callback !== 6) throw new Error("A click was not taken.");
      if (index >= warm) times.push(elapsedMs);
      await pause(30);
    }
  };
  for (const index of range(warm)) await click(index);

  defer(
    stalled.stage.discord.inject({ match: () => true, times: Infinity, fault: { kind: "stall" } }),
  );
  const say = (index: number) =>
    stalled.socket.record(`chat-${index % THREADS}`, {
      type: "said",
      key: `${index}`,
      text: "Done.",
    });
  await Promise.all(range(QUEUED).map(say));
  for (const index of range(count).slice(warm)) await click(index);
  for (const { stage, socket } of both) {
    await until("every decision", () => socket.decisions.length >= count);
    stage.check();
  }

  const name = "Acknowledgement, stalled against idle";
  return [
    ratio(name, 50, stalled.times, idle.times),
    ratio(name, 99, stalled.times, idle.times, 2),
    {
      name: "Acknowledgement, stalled, slowest",
      value: Math.max(...stalled.times),
      unit: "ms",
      target: 1000,
    },
  ];
}
