import { randomBytes } from "node:crypto";
import { hostname } from "node:os";
import type * as z from "zod";
import { LIMITS, SECOND_MS } from "../protocol/limits.ts";
import { messageOf, parseJson } from "../protocol/parse.ts";
import { PAIR_PATH, PairPreview, PairReply, Refusal } from "../protocol/routes.ts";
import { clip, head, visible } from "../protocol/text.ts";
import { Folders } from "./state/folders.ts";
import { readPairing, savePairing, type Pairing } from "./state/pairing.ts";

/** Asks the person at this machine. `detail` is what they need to know to answer. */
export type Confirm = (question: string, detail: string) => Promise<boolean>;

const LOOPBACK = /^(localhost|127(\.\d{1,3}){3}|\[::1\])$/;

/** Takes the link alone, or the whole line that `/pair` shows. */
export function parseLink(pasted: string): URL {
  const text = /https?:\/\/[^\s"'`<>]+/i.exec(pasted)?.[0] ?? "";
  const link = URL.canParse(text) ? new URL(text) : undefined;
  if (!link?.pathname.startsWith(PAIR_PATH)) {
    throw new Error(
      "That is not a pairing link. Run /pair in Discord, and copy the line it gives.",
    );
  }
  if (link.protocol === "http:" && !LOOPBACK.test(link.hostname)) {
    throw new Error("A pairing link must use https, unless the relay runs on this machine.");
  }
  return new URL(link.pathname.replace(/\/$/, ""), link.origin);
}

/** Undefined if the person said no, which leaves the link unspent. */
export async function pair(
  home: string,
  pasted: string,
  confirm: Confirm,
  name = hostname(),
): Promise<Pairing | undefined> {
  const link = parseLink(pasted);
  const { guild, owners } = await call(link, PairPreview);
  const enabled = new Folders(home).enabled();
  const detail = [
    `Relay: ${link.origin}`,
    `Discord server: ${named(guild)}`,
    `Owners: ${owners.map(named).join(", ")}`,
    ...enabled.map((folder) => `Enabled folder: ${visible(folder)}`),
    "",
    "The owners will see what your agent asks in enabled folders, and can allow it to run commands here.",
  ].join("\n");
  if (!(await confirm("Pair this machine?", detail))) return undefined;

  const { current, warning } = readCurrent(home);
  if (warning && !(await confirm("Replace the current pairing?", warning))) return undefined;
  // Only the relay that issued a token may see it.
  const replaces = current?.relay === link.origin ? current.token : undefined;

  const machineName = head(name.trim(), LIMITS.nameChars) || "computer";
  const pairing = {
    ...(await call(link, PairReply, { name: machineName, replaces })),
    relay: link.origin,
    name: machineName,
    digestKey: randomBytes(32).toString("hex"),
  };
  savePairing(home, pairing);
  return pairing;
}

function readCurrent(home: string): { current?: Pairing; warning?: string } {
  try {
    const current = readPairing(home);
    const warning = `This machine is paired with ${current?.relay}, and will stop using that pairing.`;
    return current ? { current, warning } : {};
  } catch (error) {
    return { warning: messageOf(error) };
  }
}

/** The relay is not trusted yet, so what it says must not be able to redraw the question. */
function named({ id, name }: PairPreview["guild"]): string {
  return oneLine(name === undefined ? id : `${clip(name, 100)} (${id})`);
}

function oneLine(text: string): string {
  return visible(clip(text, 500).replace(/\s+/g, " "));
}

async function call<T>(link: URL, reply: z.ZodType<T>, body?: object): Promise<T> {
  let response: Response;
  try {
    response = await fetch(link, {
      ...(body && { method: "POST", body: JSON.stringify(body) }),
      headers: { "content-type": "application/json" },
      redirect: "error",
      signal: AbortSignal.timeout(15 * SECOND_MS),
    });
  } catch (error) {
    const reason = messageOf(error instanceof Error ? (error.cause ?? error) : error);
    throw new Error(`Could not reach the relay at ${link.origin}: ${reason}`, { cause: error });
  }
  const text = await response.text();
  const parsed = parseJson(reply, text);
  if (response.ok && parsed.ok) return parsed.value;
  const refusal = parseJson(Refusal, text);
  if (refusal.ok) throw new Error(oneLine(refusal.value.message));
  throw new Error(`${link.origin} did not answer like a relay (HTTP ${response.status}).`);
}
