import { setTimeout as pause } from "node:timers/promises";
import { shown, type Figure, type Options } from "./figures.ts";
import { openSocket, type Socket } from "./socket.ts";
import { contentOf, range, startStage, until, type Defer } from "./stage.ts";

/**
 * Here every project shares one workerd, whose SQLite runs out of memory with some 850 of them awake.
 * At this pace, about 500 connect in the ten seconds before each hibernates.
 */
const BATCH_MS = 500;

/** Many projects on one relay, under Discord's own limits. */
export async function crowd(defer: Defer, { quick }: Options): Promise<Figure[]> {
  const [connected, asking, heldMs] = quick ? [50, 12, 1500] : [1000, 100, 8000];
  const stage = await startStage(defer, { typed: true });
  const { discord } = stage;
  const { token } = await stage.pair();
  const sockets: Socket[] = [];
  while (sockets.length < connected) {
    const batch = range(25).map((index) => openSocket(defer, stage, token, sockets.length + index));
    const [opened] = await Promise.all([Promise.all(batch), pause(quick ? 0 : BATCH_MS)]);
    sockets.push(...opened);
  }
  const askers = sockets.slice(0, asking);
  const commandOf = (round: string, index: number) => `make ${round}-${index}.o`;

  const posts = new Map<string, Parameters<typeof contentOf>[0][]>();
  stage.onCall((call) => {
    const command = call.method === "POST" && /make \S+\.o/.exec(contentOf(call))?.[0];
    if (command) posts.set(command, [...(posts.get(command) ?? []), call]);
  });
  const posted = (command: string) => posts.get(command)?.find(({ status }) => status === 200);
  /** Gives the seconds that each card took. */
  const burst = async (round: string) => {
    // Header edits follow a burst, and would be counted against the next.
    let lastWrite = Date.now();
    const stop = stage.onCall(({ method }) => method !== "GET" && (lastWrite = Date.now()));
    if (posts.size > 0) await until("quiet", () => Date.now() - lastWrite > 1100).finally(stop);
    const startedAt = Date.now();
    const commands = askers.map((_, index) => commandOf(round, index));
    for (const [index, socket] of askers.entries()) socket.ask("chat", commands[index]!);
    await until(`the ${round} cards`, () => commands.every(posted), 120_000);
    return commands.map((command) => (posted(command)!.time - startedAt) / 1000);
  };

  const first = await burst("first");
  const free = await burst("free");
  const { path } = posted(commandOf("free", 0))!;
  discord.inject({
    match: (call) => call.method === "POST" && call.path === path,
    fault: { kind: "rateLimit", retryAfter: heldMs / 1000 },
  });
  const [held, ...others] = await burst("held");

  const cards = discord.messages().filter(({ buttons }) => buttons.includes("Allow once"));
  const cardsOf = (command: string) => cards.filter(({ content }) => content.includes(command));
  await Promise.all(
    askers.map((_, index) => discord.click(cardsOf(commandOf("first", index))[0]!, "Allow once")),
  );
  await Promise.all(askers.map((socket, index) => socket.apply(commandOf("first", index))));
  const allowed = () => discord.messages().filter((it) => it.content.includes("Allowed once"));
  await until("every card to say so", () => pause(200).then(() => allowed().length === asking));

  const strays = sockets.filter(({ decisions, isOpen }, index) => {
    const own = decisions.filter(({ ref }) => ref.wait === commandOf("first", index));
    // A decision may be sent again, but only under the id by which a bridge knows that it has it.
    const distinct = new Set(own.map(({ id }) => id)).size;
    return !isOpen() || own.length !== decisions.length || distinct !== Number(index < asking);
  });
  const wrong = [...posts.keys()].filter((command) => cardsOf(command).length !== 1);
  const { calls, violations } = discord;
  const refused = calls.filter(({ status, fault }) => status === 429 && !fault);
  const [slowest, before] = [Math.max(...others), Math.max(...free)];
  if (stage.failures.length > 0) stage.check();

  const name = `${asking} of ${connected.toLocaleString("en-US")} projects ask`;
  return [
    {
      name: `${name}: lost, doubled or crossed`,
      value: strays.length + wrong.length,
      unit: "",
      target: 0,
      from: `of ${posts.size} cards and ${asking} decisions`,
    },
    { name: `${name}: last card, with channels to make`, value: Math.max(...first), unit: "s" },
    { name: `${name}: last card, in open threads`, value: before, unit: "s" },
    {
      name: `${name}: delay to others from one limited thread`,
      value: slowest - before,
      unit: "s",
      target: 1,
      from: `${shown(slowest)} s for them, and ${shown(held!)} s for it`,
    },
    {
      name: `${name}: calls answered 429`,
      value: refused.length,
      unit: "",
      target: 0,
      from: `of ${calls.length}`,
    },
    {
      name: `${name}: calls made during an announced wait`,
      value: violations.length,
      unit: "",
      target: 0,
    },
  ];
}
