import { readFileSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { parseEnv } from "node:util";
import { realFolder } from "../bridge/state/folders.ts";

/** Some other project's file must not name the owners, or where our token is sent. */
export function ourDotEnv(dist: string): Record<string, string> {
  const file = readDotEnv(".env");
  const suppliesToken = file.DISCORD_BOT_TOKEN?.trim() && !process.env.DISCORD_BOT_TOKEN?.trim();
  return suppliesToken || realFolder(".") === realFolder(dirname(dist)) ? file : {};
}

/** Windows editors and shells add a byte order mark, or write UTF-16. */
function readDotEnv(file: string): Record<string, string> {
  // A Python environment can be a folder of this name.
  if (!statSync(file, { throwIfNoEntry: false })?.isFile()) return {};
  const bytes = readFileSync(file);
  const encoding = bytes[0] === 0xff ? "utf-16le" : bytes[0] === 0xfe ? "utf-16be" : "utf-8";
  const lines = new TextDecoder(encoding).decode(bytes).split(/\r\n?|\n/);
  // A line at a time, because Node's parser lets a stray line swallow the next one.
  return Object.assign({}, ...lines.map((line) => parseEnv(line.trim())));
}
