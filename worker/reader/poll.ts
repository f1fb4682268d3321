import * as z from "zod";
import { Identified, type Failure, type Rest } from "../discord/rest.ts";
import type { ReaderStore } from "./store.ts";
import { Typed, type Place } from "./typed.ts";

const PAGE = 100;
const LISTINGS = 2;
/** The listings, the thread that was used last, and one place with news. */
export const LEAST_CALLS = LISTINGS + 2;

const Listed = Identified.extend({
  parent_id: z.string().nullish(),
  last_message_id: z.string().regex(/^\d+$/).nullish(),
});
const Threads = z.object({ threads: z.array(Listed) });
/** One message in a shape that we do not know must not hold up those behind it. */
const Page = z.array(z.union([Typed, Identified]));

/** Reads what is new in the projects' channels and threads, oldest first. Gives the first failure. */
export async function poll(
  guild: string,
  rest: Rest,
  store: ReaderStore,
  allowance: { calls: number },
  take: (message: Typed, place: Place) => Promise<void>,
): Promise<Failure | undefined> {
  allowance.calls -= LISTINGS;
  const [channels, active] = await Promise.all([
    rest({ method: "GET", path: `/guilds/${guild}/channels`, reply: z.array(Listed) }),
    rest({ method: "GET", path: `/guilds/${guild}/threads/active`, reply: Threads }),
  ]);
  if (channels.kind !== "ok") return channels;
  if (active.kind !== "ok") return active;

  const projects = new Map(store.projects().map(({ channel, project }) => [channel, project]));
  const places = [...channels.value, ...active.value.threads].flatMap((listed) => {
    const isThread = !projects.has(listed.id);
    const project = projects.get(isThread ? (listed.parent_id ?? "") : listed.id);
    if (project === undefined) return [];
    const [last, cursor] = [BigInt(listed.last_message_id ?? listed.id), store.cursor(listed.id)];
    return [
      { id: listed.id, project, isThread, last, cursor, used: last > cursor ? last : cursor },
    ];
  });
  // The listings can lag, so the thread that was used last is read whatever they say.
  const [latest] = places
    .filter(({ isThread }) => isThread)
    .sort((a, b) => Number(b.used - a.used));
  const unread = places.filter((place) => place.last > place.cursor || place === latest);

  let failure: Failure | undefined;
  const chosen = unread.sort((a, b) => Number(a.cursor - b.cursor)).slice(0, allowance.calls);
  allowance.calls -= chosen.length;
  for (const place of chosen) {
    const path = `/channels/${place.id}/messages?after=${place.cursor}&limit=${PAGE}`;
    const page = await rest({ method: "GET", path, reply: Page });
    if (page.kind !== "ok") {
      failure ??= page;
      continue;
    }
    for (const message of page.value.toReversed())
      if ("author" in message) await take(message, place);
    store.advance(place.id, BigInt(page.value[0]?.id ?? 0));
    // The listed message may have been deleted, and would then be looked for every time.
    if (page.value.length < PAGE) store.advance(place.id, place.last);
    // Reading a bot's messages again after an eviction does no harm, and they are most of them.
    if (page.value.some((it) => "author" in it && !it.author.bot)) store.saveCursors();
  }
  return failure;
}
