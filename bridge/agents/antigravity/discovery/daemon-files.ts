import { readdir, readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod";
import { parseJson } from "../../../../protocol/parse.ts";
import { validPorts } from "./ports.ts";

const MAX_FILE_BYTES = 16 * 1024;
const MAX_FILES_PER_FOLDER = 64;

const Contents = z.object({
  pid: z.int().positive(),
  httpPort: z.int().optional(),
  httpsPort: z.int().optional(),
  csrfToken: z.string().min(1),
});

/** A file in which a server says where it listens. It outlives the process, so it may be stale. */
export interface DaemonFile extends z.infer<typeof Contents> {
  /** Hubs share era A's folder, and nothing in a file tells them apart. */
  era: "A" | "B";
  ports: number[];
}

export async function readDaemonFiles(home: string): Promise<DaemonFile[]> {
  const folders = await Promise.all([
    readFolder(join(home, ".gemini", "antigravity", "daemon"), "A"),
    readFolder(join(home, ".gemini", "antigravity-ide", "daemon"), "B"),
  ]);
  return folders.flat();
}

async function readFolder(folder: string, era: DaemonFile["era"]): Promise<DaemonFile[]> {
  const names = await readdir(folder).catch(() => []);
  const entries = await Promise.all(
    names
      .filter((name) => /^ls_.*\.json$/.test(name))
      .map(async (name) => {
        const path = join(folder, name);
        const info = await stat(path).catch(() => undefined);
        return info?.isFile() && info.size <= MAX_FILE_BYTES ? [{ path, at: info.mtimeMs }] : [];
      }),
  );
  const newest = entries
    .flat()
    .toSorted((a, b) => b.at - a.at)
    .slice(0, MAX_FILES_PER_FOLDER);
  return (await Promise.all(newest.map(({ path }) => readOne(path, era)))).flat();
}

async function readOne(path: string, era: DaemonFile["era"]): Promise<DaemonFile[]> {
  const file = parseJson(Contents, await readFile(path, "utf8").catch(() => "")).value;
  return file ? [{ ...file, era, ports: validPorts([file.httpPort, file.httpsPort]) }] : [];
}
