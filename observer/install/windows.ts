// How `doctor`, in another process, finds the windows whose observer is on.
import { rmSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { parseJson } from "../../protocol/parse.ts";
import { httpRequest } from "../../bridge/index.ts";
import { listState, processExists, readIfSound, writeState } from "../../bridge/local.ts";
import { WindowReport } from "./inspection.ts";

const WindowRecord = z.object({ pid: z.int().min(1), port: z.int(), token: z.string() });

function folderOf(home: string): string {
  return join(home, "observer", "windows");
}

/** Gives the function that unregisters it. */
export function registerWindow(home: string, port: number, token: string): () => void {
  const { pid } = process;
  for (const file of listState(folderOf(home)))
    if (!readIfLive(file)) rmSync(file, { force: true });
  const file = join(folderOf(home), `${pid}-${port}.json`);
  writeState(file, { pid, port, token });
  return () => rmSync(file, { force: true });
}

/** Undefined for a window that runs, and gives no report. */
export function windowReports(home: string): Promise<(WindowReport | undefined)[]> {
  const live = listState(folderOf(home)).flatMap((file) => readIfLive(file) ?? []);
  return Promise.all(
    live.map(async ({ port, token }) => {
      const url = new URL(`http://127.0.0.1:${port}/report?token=${token}`);
      const reply = await httpRequest(url).catch(() => undefined);
      return parseJson(WindowReport, String(reply?.body)).value;
    }),
  );
}

/** A damaged record can be skipped, since each window writes its own again at every start. */
function readIfLive(file: string): z.infer<typeof WindowRecord> | undefined {
  const record = readIfSound(WindowRecord, file);
  return record && processExists(record.pid) ? record : undefined;
}
