import type { CommandResult } from "../../protocol/conversation.ts";
import { LIMITS, MINUTE_MS } from "../../protocol/limits.ts";
import { parseJson } from "../../protocol/parse.ts";
import { Refusal } from "../../protocol/routes.ts";
import { clip } from "../../protocol/text.ts";
import type { Attachment } from "../agents/adapter.ts";
import { request, TooLarge } from "../http.ts";
import { asMachine } from "../relay.ts";
import type { Pairing } from "../state/pairing.ts";

interface Fetched {
  files: Attachment[];
  skipped: NonNullable<CommandResult["skipped"]>;
}

/** By their first bytes: a long paste comes with no content type, and a name proves nothing. */
const IMAGES: [mimeType: string, start: RegExp][] = [
  ["image/png", /^89504e47/],
  ["image/jpeg", /^ffd8ff/],
  ["image/gif", /^474946383[79]61/],
  ["image/webp", /^52494646.{8}57454250/],
];

/** Gets a prompt's files from the relay. Throws if it cannot be reached, so that none is lost. */
export async function fetchFiles(
  wanted: { name: string; path: string }[],
  pairing: Pairing,
): Promise<Fetched> {
  const fetched: Fetched = { files: [], skipped: [] };
  for (const [index, { name, path }] of wanted.entries()) {
    const body = index < LIMITS.files ? await download(path, pairing) : "too many files";
    const file = typeof body === "string" ? body : classify(name, body);
    if (typeof file === "string") fetched.skipped.push({ name, reason: clip(file, 200) });
    else fetched.files.push(file);
  }
  return fetched;
}

/** The bytes, or why there are none. */
async function download(path: string, pairing: Pairing): Promise<Buffer | string> {
  const limits = { timeoutMs: 2 * MINUTE_MS, maxBytes: LIMITS.fileBytes };
  const url = new URL(path, pairing.relay);
  // The token goes to the relay that issued it, whatever the path says.
  if (url.origin !== new URL(pairing.relay).origin) return "not on the relay";
  try {
    const { status, body } = await request(url, { ...asMachine(pairing), ...limits });
    if (status === 200) return body;
    const refusal = parseJson(Refusal, body.toString());
    if (!refusal.ok) throw new Error(`The relay answered HTTP ${status} for a file.`);
    return refusal.value.message;
  } catch (error) {
    if (error instanceof TooLarge) return `over ${LIMITS.fileBytes / 2 ** 20} MiB`;
    throw error;
  }
}

function classify(name: string, bytes: Buffer): Attachment | string {
  const start = bytes.toString("hex", 0, 12);
  const image = IMAGES.find(([, signature]) => signature.test(start));
  if (image) return { kind: "image", name, mimeType: image[0], bytes };
  const text = decode(bytes, start.startsWith("fffe") ? "utf-16le" : "utf-8");
  if (text === undefined || text.includes("\0")) return "neither an image nor text";
  if (bytes.length > LIMITS.textFileBytes) return `text over ${LIMITS.textFileBytes / 1024} KiB`;
  return text.trim() === "" ? "empty" : { kind: "text", name, text };
}

function decode(bytes: Buffer, encoding: string): string | undefined {
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    return undefined;
  }
}
