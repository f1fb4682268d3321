import * as vscode from "vscode";
import {
  diagnose,
  doctorReportOf,
  isHealthy,
  summaryOf,
  tableOf,
  type Diagnosis,
  type DoctorOptions,
} from "../bridge/index.ts";
import { asText, offer } from "./notify.ts";

/** The command line's checks, and what this window's own bridge has seen. */
export class Doctor {
  private output: vscode.OutputChannel | undefined;

  constructor(private readonly options: () => DoctorOptions) {}

  async run(): Promise<void> {
    const diagnosis = await this.diagnose();
    const summary = summaryOf(diagnosis.checks);
    this.output ??= vscode.window.createOutputChannel("Gravity Relay Doctor", "plaintext");
    this.output.replace(`${tableOf(diagnosis.checks)}\n\n${summary}\n`);
    this.output.show(true);
    const first = diagnosis.checks.find(({ remedy }) => remedy);
    if (isHealthy(diagnosis.checks) || !first) return;
    const text = `Gravity Relay: ${asText(`${first.detail} ${first.remedy}`)}`;
    void offer(
      vscode.window.showWarningMessage,
      text,
      first.name === "pairing" ? { Pair: "pair" } : { "Create Report": "createReport" },
    );
  }

  /** Opens the report unsaved, so that the user can read it before choosing where it goes. */
  async createReport(): Promise<void> {
    const content = doctorReportOf(await this.diagnose());
    const report = await vscode.workspace.openTextDocument({ language: "json", content });
    await vscode.window.showTextDocument(report);
  }

  dispose(): void {
    this.output?.dispose();
  }

  private diagnose(): Thenable<Diagnosis> {
    const progress = {
      location: vscode.ProgressLocation.Notification,
      title: "Gravity Relay: checking each link…",
    };
    return vscode.window.withProgress(progress, () => diagnose(this.options()));
  }
}
