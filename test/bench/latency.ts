import { setTimeout as pause } from "node:timers/promises";
import { percentile, ratio, type Figure, type Options } from "./figures.ts";
import { floorLane, productLane, race, warmUp } from "./lanes.ts";
import { INSTRUMENTS, type Defer } from "./stage.ts";

const LEGS = [
  [
    "toCard",
    "Wait to card",
    "the stream, until the bridge reads",
    "the read, the relay and the post",
  ],
  [
    "toAgent",
    "Click to agent",
    "the relay, until the bridge reads",
    "the read, the claim and the call",
  ],
] as const;

export async function latency(defer: Defer, { quick, explain }: Options): Promise<Figure[]> {
  const lanes = await Promise.all([productLane(defer), floorLane(defer)]);
  const [product, floor] = lanes;
  await warmUp(lanes, quick);
  await race(lanes, quick ? 15 : 300);
  return LEGS.flatMap(([leg, name, first, second]) => {
    const before = product.beforeRead[leg];
    const after = product[leg].map((ms, index) => ms - before[index]!);
    const parts = [
      { name: `  ${first}, p50`, value: percentile(before, 50), unit: "ms" },
      { name: `  ${second}, p50`, value: percentile(after, 50), unit: "ms" },
    ];
    const against = (rank: number) =>
      ratio(`${name}, against the floor`, rank, product[leg], floor[leg], 3);
    return [against(50), against(99), ...(explain ? parts : [])];
  });
}

export async function polling(defer: Defer, { quick }: Options): Promise<Figure[]> {
  const lane = await productLane(defer, { era: "A" });
  await warmUp([lane], true);
  // Otherwise each wait would begin at the same point between two polls.
  await race([lane], quick ? 4 : 60, () => pause(Math.random() * 200));
  return [50, 100].map((rank) => ({
    name: `Wait to card without streams, ${rank === 50 ? "p50" : "slowest"}`,
    value: percentile(lane.toCard, rank),
    unit: "ms",
    target: 250,
    from: `of ${lane.toCard.length}`,
  }));
}

export async function scale(defer: Defer, { quick }: Options): Promise<Figure[]> {
  const [steps, stored, rounds] = quick ? [2000, 10_000, 6] : [10_000, 100_000, 80];
  const wrappers = INSTRUMENTS;
  const lanes = await Promise.all(
    [100, steps, 100].map((length) => productLane(defer, { steps: length, wrappers })),
  );
  await warmUp(lanes, quick);
  for (const [index, total] of [100, 100, stored].entries()) {
    await lanes[index]!.stage.instrument(`fill?requests=${total}`);
  }

  const rowsRead = () =>
    Promise.all(lanes.map(async ({ stage }) => Number((await stage.instrument("usage")).rowsRead)));
  const before = await rowsRead();
  await race(lanes, rounds);
  const rows = (await rowsRead()).map((total, index) => (total - before[index]!) / rounds);
  const times = lanes.map(({ toCard, toAgent }) => toCard.map((ms, index) => ms + toAgent[index]!));

  const names = [
    `${steps.toLocaleString("en-US")} steps`,
    `${stored.toLocaleString("en-US")} stored requests`,
  ];
  return names.flatMap((name, index) => [
    ratio(`${name} against 100: time`, 50, times[index + 1]!, times[0]!, 1.5),
    {
      name: `${name} against 100: rows read`,
      value: rows[index + 1]! / rows[0]!,
      unit: "×",
      target: 1.5,
      from: `${rows[index + 1]!.toFixed(0)} against ${rows[0]!.toFixed(0)} an approval`,
    },
  ]);
}
