import { open, stat } from "node:fs/promises";
import type * as z from "zod";
import { parseJson } from "../../../../protocol/parse.ts";
import type { StoredEntry } from "./store.ts";

const TAIL_BYTES = 2 * 1024 * 1024;
/** Bounds the memory that one reply can take. */
const MAX_LINE_BYTES = 128 * 1024 * 1024;

export interface TailOptions {
  /** Where in the file to start, at the earliest. */
  offset?: number;
  bytes?: number;
  /** Only lines that contain this text are parsed. */
  containing?: string;
}

/** The lines near the end of a JSONL file that fit the schema. The cost is the same at any size. */
export async function lastLines<T>(
  schema: z.ZodType<T>,
  file: string | undefined,
  { offset = 0, bytes = TAIL_BYTES, containing = "" }: TailOptions = {},
): Promise<T[]> {
  const size = await sizeOf(file);
  const start = Math.max(offset, size - bytes);
  if (file === undefined || start >= size) return [];
  const handle = await open(file, "r");
  try {
    const { buffer, bytesRead } = await handle.read(Buffer.allocUnsafe(size - start), {
      position: start,
    });
    const lines = buffer.toString("utf8", 0, bytesRead).split("\n");
    return lines
      .filter((line) => line.includes(containing))
      .flatMap((line) => parseJson(schema, line).value ?? []);
  } finally {
    await handle.close();
  }
}

/** The last line that fits the schema, even if it starts further back than `lastLines` reads. */
export async function lastLine<T>(
  schema: z.ZodType<T>,
  file: string | undefined,
): Promise<T | undefined> {
  const reach = Math.min(await sizeOf(file), MAX_LINE_BYTES);
  for (let bytes = TAIL_BYTES; ; bytes *= 4) {
    const last = (await lastLines(schema, file, { bytes })).at(-1);
    if (last !== undefined || bytes >= reach) return last;
  }
}

/** The last reply near the end of a transcript, unless a prompt has followed it. */
export async function latestReply<T>(
  schema: z.ZodType<T>,
  file: string,
  read: (line: T) => StoredEntry | undefined,
): Promise<string | undefined> {
  const entries = (await lastLines(schema, file, { bytes: 128 * 1024 })).map(read);
  return entries.findLast((entry) => entry?.prompt || entry?.reply)?.reply;
}

export async function sizeOf(file: string | undefined): Promise<number> {
  const found = file === undefined ? undefined : await stat(file).catch(() => undefined);
  return found?.isFile() ? found.size : 0;
}
