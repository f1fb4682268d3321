// What a tool call does. It gets a known action only where its subject says all of that, because
// rules and auto mode may then answer it.
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import * as z from "zod";
import type { Ask } from "../../../protocol/request.ts";
import { changesOf, type TextEdit } from "../changes.ts";
import { Fields, textIn, type Call } from "./wire.ts";

export type Shown = Pick<Ask, "action" | "subject"> & Partial<Omit<Ask, "choices">>;

export type Describe = (call: Call, folder: string) => Partial<Shown> | undefined;

export interface Place {
  agent: { acp: { describe?: Describe } };
  folder: string;
}

const text = z.string().optional();
const Command = z.looseObject({
  command: z.union([z.string(), z.array(z.string()).transform(quoted)]).optional(),
  commands: z.array(z.string()).optional(),
  cwd: text,
  workdir: text,
});
/** Arguments that change nothing about what a command does. */
const ASIDES = ["description", "justification", "reason", "timeout", "run_in_background"];
const Plan = z.object({ plan: z.string() });
const Address = z.object({ url: z.string() });

export function shownOf(call: Call, { agent, folder }: Place): Shown {
  const known = agent.acp.describe?.(call, folder) ?? {};
  return { ...(plainly(call, folder, known) ?? asItIs(call, folder)), ...known };
}

/** Undefined unless the paths can be listed one a line. */
export function onPaths(
  action: "read" | "write",
  paths: string[],
  folder: string,
): Shown | undefined {
  const full = [...new Set(paths.map((path) => resolve(folder, path)))];
  const listable = full.length > 0 && !full.some((path) => /[\r\n]/.test(path));
  return listable ? { action, subject: full.join("\n") } : undefined;
}

export function writing(
  edits: TextEdit[],
  folder: string,
  others: string[] = [],
): Shown | undefined {
  const shown = onPaths("write", [...edits.map(({ path }) => path), ...others], folder);
  if (!shown || edits.length === 0) return undefined;
  const replaces = edits.some(
    ({ path, oldText }) => typeof oldText !== "string" && existsSync(resolve(folder, path)),
  );
  return {
    ...shown,
    changes: changesOf(edits, folder),
    note: replaces ? "The file exists, and is replaced." : undefined,
  };
}

function plainly(call: Call, folder: string, known: Partial<Shown>): Shown | undefined {
  const paths = pathsIn(call);
  const url = Address.safeParse(call.rawInput).data?.url;
  switch (call.kind) {
    case "execute":
      return commandOf(call, folder, known);
    case "edit":
      return writing(diffsIn(call), folder, paths);
    case "read":
      return onPaths("read", paths, folder);
    case "fetch":
      return url ? { action: "url", subject: url } : undefined;
    case "switch_mode": {
      const plan = Plan.safeParse(call.rawInput).data?.plan ?? textIn(call);
      return plan ? { kind: "plan", action: "other", subject: plan } : undefined;
    }
    default:
      return undefined;
  }
}

/** Never `tool`: an agent's own tools for patches and subagents arrive looking like any other. */
function asItIs(call: Call, folder: string): Shown {
  const diffs = diffsIn(call);
  const parts = [call.title ?? call.name, jsonOf(call.rawInput) || textIn(call), ...pathsIn(call)];
  const changes = diffs.length > 0 ? changesOf(diffs, folder) : undefined;
  return { action: "other", subject: parts.filter(Boolean).join("\n"), changes };
}

function commandOf(call: Call, folder: string, { unsandboxed }: Partial<Shown>): Shown | undefined {
  const input = Command.safeParse(call.rawInput).data;
  if (!input) return undefined;
  const { command, commands = [], cwd, workdir, ...rest } = input;
  const subject = [command ?? [], commands].flat().join("\n");
  // The argument by which an agent leaves its sandbox is accounted for once that is known.
  const isAside = (key: string): boolean =>
    ASIDES.includes(key) || (unsandboxed !== undefined && /sandbox/i.test(key));
  if (subject === "" || !Object.keys(rest).every(isAside)) return undefined;
  return { action: "command", subject, folder: resolve(folder, cwd ?? "", workdir ?? "") };
}

function diffsIn({ content = [] }: Call): TextEdit[] {
  return content.filter((part) => part.type === "diff");
}

function pathsIn({ locations = [] }: Call): string[] {
  return locations.map(({ path }) => path);
}

function jsonOf(input: unknown): string {
  const fields = Fields.safeParse(input).data;
  const empty = input === undefined || (fields && Object.keys(fields).length === 0);
  return empty ? "" : JSON.stringify(input, undefined, 2);
}

function quoted(words: string[]): string {
  const quote = (word: string): string => `'${word.replaceAll("'", String.raw`'\''`)}'`;
  return words.map((word) => (/^[\w@%+:,./-]+$/.test(word) ? word : quote(word))).join(" ");
}
