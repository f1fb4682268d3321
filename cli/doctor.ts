import { writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { registeredAgents } from "../bridge/agents/registry.ts";
import { diagnose, reportOf, type Check, type DoctorOptions } from "../bridge/doctor/index.ts";
import { visible } from "../protocol/text.ts";

const REPORT = "gravity-relay-report.json";
const MARK = { ok: "ok", degraded: "DEGRADED", failed: "FAILED", skipped: "skipped" } as const;

interface Options {
  home: string;
  folder: string | undefined;
  report: boolean;
}

export async function doctorCommand({ home, folder, report }: Options): Promise<number> {
  const folders = folder === undefined ? undefined : [folder];
  // Checks of parts that only some machines have.
  const more: DoctorOptions["more"] = [];
  const diagnosis = await diagnose({ home, folders, agents: registeredAgents(), more });
  const width = Math.max(...diagnosis.checks.map(({ name }) => name.length));
  for (const check of diagnosis.checks) console.log(lineOf(check, width));

  const broken = new Set(diagnosis.checks.flatMap(({ name, remedy }) => (remedy ? [name] : [])));
  console.log(diagnosis.healthy ? "\nAll is well." : `\nTo mend: ${[...broken].join(", ")}.`);
  if (report) {
    writeFileSync(REPORT, reportOf(diagnosis));
    console.log(`Wrote ${resolve(REPORT)}. It holds field names and types, and no content.`);
  }
  return diagnosis.healthy ? 0 : 1;
}

function lineOf({ name, state, detail, remedy }: Check, width: number): string {
  const label = `${MARK[state].padEnd(9)}${name.padEnd(width + 2)}`;
  const advice = remedy ? `\n${" ".repeat(label.length)}→ ${visible(remedy)}` : "";
  return label + visible(detail) + advice;
}
