// Finds and starts other programs. `run-program.ts` builds on this to run one to its end.
import type {
  ChildProcess,
  ChildProcessWithoutNullStreams,
  SpawnOptions,
  SpawnOptionsWithoutStdio,
} from "node:child_process";
import { accessSync, constants, readFileSync, statSync } from "node:fs";
import { delimiter, dirname, isAbsolute, join, win32 } from "node:path";
import spawn from "cross-spawn";
import { orUndefined } from "../../protocol/parse.ts";
import { tryTo } from "./files.ts";

export type PipedProcess = ChildProcessWithoutNullStreams;

/** Never looks in the working folder, where a repository could supply a program of that name. */
export function findProgram(name: string, env: NodeJS.ProcessEnv): string | undefined {
  const endings = process.platform === "win32" ? [".exe", ".cmd", ".bat"] : [""];
  return (env.PATH ?? env.Path ?? "")
    .split(delimiter)
    .filter((folder) => isAbsolute(folder))
    .flatMap((folder) => endings.map((ending) => join(folder, name + ending)))
    .find(isProgram);
}

/** The full path of one of Windows' own programs, so that the PATH has no say in it. */
export function systemProgram(path: string): string {
  return win32.join(process.env.SystemRoot || "C:\\Windows", "System32", path);
}

/**
 * `program` is a full path, or a name for `findProgram`, and it throws if that finds none. No
 * shell reads the arguments, except for a Windows batch file, where cross-spawn quotes them.
 */
export function startProgram(
  program: string,
  args: string[],
  options: SpawnOptionsWithoutStdio,
): PipedProcess;
export function startProgram(program: string, args: string[], options: SpawnOptions): ChildProcess;
export function startProgram(program: string, args: string[], options: SpawnOptions): ChildProcess {
  return spawn(locate(program, options.env), args, withSafeDefaults(options));
}

/** `runProgram` for a caller that cannot wait. Its output, or undefined unless it succeeded. */
export function runProgramSync(
  program: string,
  args: string[],
  { timeoutMs, ...options }: Pick<SpawnOptions, "cwd" | "env"> & { timeoutMs: number },
): string | undefined {
  return orUndefined(() => {
    const limits = { timeout: timeoutMs, maxBuffer: Infinity };
    const path = locate(program, options.env);
    const { status, stdout } = spawn.sync(path, args, { ...withSafeDefaults(options), ...limits });
    return status === 0 ? stdout.toString() : undefined;
  });
}

/**
 * The command that starts a program without cmd.exe, which cannot pass a line break in an argument.
 * For the batch file that a package manager writes, that is what the file would run. Any other
 * batch file gives undefined.
 */
export function withoutShell(program: string, env: NodeJS.ProcessEnv): string[] | undefined {
  if (!isBatchFile(program)) return [program];
  const folder = dirname(program);
  const named = /"%(?:dp0%|~dp0)\\?([^"%]+\.(?:exe|[cm]?js))" +%\*/i.exec(
    readFileSync(program, "utf8"),
  )?.[1];
  if (named === undefined) return undefined;
  const target = join(folder, ...named.split("\\"));
  if (/\.exe$/i.test(target)) return [target];
  const node = findProgram("node", { PATH: folder }) ?? findProgram("node", env);
  return node === undefined || isBatchFile(node) ? undefined : [node, target];
}

function locate(program: string, env = process.env): string {
  const path = isAbsolute(program) ? program : findProgram(program, env);
  if (path === undefined) throw new Error(`${program} is not on the PATH.`);
  return path;
}

function withSafeDefaults({ env = process.env, ...options }: SpawnOptions): SpawnOptions {
  // Without this variable, npm's batch files would take a `node` from the working folder.
  const added = process.platform === "win32" ? { NoDefaultCurrentDirectoryInExePath: "1" } : {};
  return { windowsHide: true, ...options, env: { ...env, ...added } };
}

function isBatchFile(path: string): boolean {
  return /\.(?:cmd|bat)$/i.test(path);
}

function isProgram(path: string): boolean {
  const stats = orUndefined(() => statSync(path, { throwIfNoEntry: false }));
  return stats?.isFile() === true && tryTo(() => accessSync(path, constants.X_OK));
}
