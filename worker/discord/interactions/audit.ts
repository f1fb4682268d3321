import { LIMITS } from "../../../protocol/limits.ts";
import type { Entry } from "../../project/policy/audit-store.ts";
import { CONTENT_CHARS, lines } from "../markdown.ts";
import { entryLines, EXPORTS } from "../render/audit.ts";
import { inProject } from "./policy.ts";
import { privately, withFile } from "./replies.ts";
import { optionOf } from "./schema.ts";

const LISTED = 15;

export const audit = inProject(async (act, { project }) => {
  const format = (["json", "csv"] as const).find((name) => name === optionOf(act, "export"));
  const before = Number(optionOf(act, "before") ?? Number.MAX_SAFE_INTEGER);
  const most = format ? LIMITS.exportEntries : LISTED;
  const entries: Entry[] = await project.audit(before, most + 1);
  if (entries.length === 0) return privately("Nothing is on record. History is kept for 30 days.");

  let room = format ? LIMITS.exportChars : CONTENT_CHARS - 200;
  const rows: string[] = [];
  for (const entry of entries.slice(0, most)) {
    const row = format ? EXPORTS[format].row(entry) : entryLines(entry, entries[rows.length - 1]);
    if ((room -= row.length + 2) < 0) break;
    rows.push(row);
  }
  const next = entries[rows.length];
  const again = format ? ` export:${format}` : "";
  const older = next && `-# For older ones: \`/audit${again} before:${next.id + 1}\``;
  if (!format) return privately(lines("**Audit**, newest first", ...rows, older));
  const text = lines(`**Audit**: ${rows.length} in the file, oldest first.`, older);
  const file = { name: `audit.${format}`, text: EXPORTS[format].file(rows.reverse()) };
  return withFile(privately(text), file);
});
