import { writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { registeredAgents } from "../bridge/agents/registry.ts";
import { diagnose, reportOf, type DoctorOptions } from "../bridge/doctor/index.ts";
import { tableOf, verdictOf } from "../bridge/doctor/text.ts";
import { observerCheck } from "../bridge/observer/check.ts";

const REPORT = "gravity-relay-report.json";

interface Options {
  home: string;
  folder: string | undefined;
  report: boolean;
}

export async function doctorCommand({ home, folder, report }: Options): Promise<number> {
  const folders = folder === undefined ? undefined : [folder];
  // Checks of parts that only some machines have.
  const more: DoctorOptions["more"] = [observerCheck(home)];
  const diagnosis = await diagnose({ home, folders, agents: registeredAgents(), more });
  console.log(`${tableOf(diagnosis.checks)}\n\n${verdictOf(diagnosis)}`);
  if (report) {
    writeFileSync(REPORT, reportOf(diagnosis));
    console.log(`Wrote ${resolve(REPORT)}. It holds field names and types, and no content.`);
  }
  return diagnosis.healthy ? 0 : 1;
}
