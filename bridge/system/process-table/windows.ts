import * as z from "zod";
import { parseJson } from "../../../protocol/parse.ts";
import { systemProgram } from "../programs.ts";
import type { RunProgram } from "../run-program.ts";
import type { ProcessRow } from "./status.ts";

const LIST_PROCESSES = [
  "[Console]::OutputEncoding = [Text.Encoding]::UTF8",
  "$rows = Get-CimInstance Win32_Process -ErrorAction Stop | Select-Object ProcessId, ParentProcessId, CommandLine",
  "ConvertTo-Json -Compress -InputObject @($rows)",
].join("; ");

const Processes = z.array(
  z.object({
    ProcessId: z.int(),
    ParentProcessId: z.int(),
    // Null where we may not read it.
    CommandLine: z.string().nullable(),
  }),
);

// Quoted; or a full path left unquoted in spite of its spaces; or one word.
const PROGRAM = /^(?:"[^"]*"|[a-z]:\\[^":/]*?\.exe(?=\s|$)|\S*)/i;

export async function windowsProcesses(run: RunProgram): Promise<ProcessRow[]> {
  const powershell = systemProgram("WindowsPowerShell\\v1.0\\powershell.exe");
  const args = ["-NoProfile", "-NonInteractive", "-Command", LIST_PROCESSES];
  const rows = parseJson(Processes, new TextDecoder().decode(await run(powershell, args)));
  // The message quotes nothing of what was printed, which may hold a token.
  if (!rows.ok) throw new Error("PowerShell did not print a list of processes");
  return rows.value.map((row) => ({
    pid: row.ProcessId,
    ppid: row.ParentProcessId,
    argv: splitCommandLine(row.CommandLine ?? ""),
  }));
}

function splitCommandLine(line: string): string[] {
  const program = PROGRAM.exec(line)?.[0] ?? "";
  const argv = [program.replaceAll('"', "")];
  let quoted = false;
  let argument: string | undefined;
  for (const [piece] of line.slice(program.length).matchAll(/\\*"|\\+|[ \t]+|[^\\" \t]+/g)) {
    if (piece.endsWith('"')) {
      // Backslashes escape only before a quote: a pair is one backslash, an odd one keeps the quote.
      const backslashes = piece.length - 1;
      argument = (argument ?? "") + "\\".repeat(Math.floor(backslashes / 2));
      if (backslashes % 2 === 1) argument += '"';
      else quoted = !quoted;
    } else if (quoted || !/^[ \t]/.test(piece)) {
      argument = (argument ?? "") + piece;
    } else if (argument !== undefined) {
      argv.push(argument);
      argument = undefined;
    }
  }
  return argument === undefined ? argv : [...argv, argument];
}
