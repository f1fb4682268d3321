import * as z from "zod";
import { MINUTE_MS, SECOND_MS } from "../../../protocol/limits.ts";
import type { Rest } from "./rest.ts";

/** A file that a person sent. Its address is signed, and says in `ex` when it stops working. */
export const Attachment = z
  .object({
    filename: z.string(),
    url: z.url({ protocol: /^https?$/ }),
    size: z.number().default(0),
    duration_secs: z.number().nullish(),
  })
  .transform(({ filename: name, url, size: bytes, duration_secs: seconds }): Attachment =>
    typeof seconds === "number" ? { name, url, audio: { bytes, seconds } } : { name, url },
  );
type Attachment = { name: string; url: string; audio?: { bytes: number; seconds: number } };

const WithAttachments = z.object({ attachments: z.array(Attachment) });

/** Time for a bridge to download ten files, one after another. */
const DOWNLOAD_MS = 30 * MINUTE_MS;

/**
 * Renews addresses that are about to expire, by fetching their message, `source`, again. A slash
 * command's files have no message, and keep theirs. Undefined if Discord cannot be asked just now.
 */
export async function freshAttachments(
  { source, files }: { source: string; files: Attachment[] },
  rest: Rest,
): Promise<Attachment[] | undefined> {
  const [stale] = files.filter(({ url }) => !(expiryOf(url) > Date.now() + DOWNLOAD_MS));
  const channel = stale && /^\/attachments\/(\d+)\//.exec(pathOf(stale.url))?.[1];
  if (channel === undefined) return files;
  const path = `/channels/${channel}/messages/${source}`;
  const message = await rest({ method: "GET", path, reply: WithAttachments, waitsAtGate: true });
  // The message is deleted or hidden. Keep the old addresses: a download that fails is reported.
  if (message.kind === "refused") return files;
  if (message.kind !== "ok") return undefined;
  const renewed = new Map(message.value.attachments.map((file) => [pathOf(file.url), file]));
  return files.map((file) => renewed.get(pathOf(file.url)) ?? file);
}

function expiryOf(url: string): number {
  return parseInt(new URL(url).searchParams.get("ex") ?? "", 16) * SECOND_MS;
}

function pathOf(url: string): string {
  return new URL(url).pathname;
}
