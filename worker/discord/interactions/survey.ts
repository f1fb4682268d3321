import { SECOND_MS } from "../../../protocol/limits.ts";
import { directoryOf } from "../../directory/object.ts";
import type { MachineRow } from "../../directory/store.ts";
import type { Env } from "../../env.ts";
import type { Overview } from "../../project/overview.ts";
import { count } from "../markdown.ts";

const MAX_PROJECTS = 200;
/** Leaves time to answer within Discord's 3 s. */
const PATIENCE_MS = 2 * SECOND_MS;

export interface Survey {
  machines: MachineRow[];
  projects: Overview[];
  /** A line that owns up to any projects that are missing above. */
  gaps: string[];
}

export async function survey(env: Env): Promise<Survey> {
  let timer: ReturnType<typeof setTimeout> | null = null;
  const late = new Promise<undefined>((resolve) => {
    timer = setTimeout(() => resolve(undefined), PATIENCE_MS);
  });
  const { machines, projects: ids } = await directoryOf(env).list();
  const answers = await Promise.all(
    ids
      .slice(0, MAX_PROJECTS)
      .map((id) => Promise.race([env.PROJECT.getByName(id).overview(), late]).catch(() => {})),
  );
  clearTimeout(timer);
  const projects = answers.flatMap((overview): Overview[] => (overview ? [overview] : []));
  const missing = ids.length - projects.length;
  const gap = `⚠️ ${count(missing, "project")} not shown: no answer in time, or not among the ${MAX_PROJECTS} most recent.`;
  return { machines, projects, gaps: missing > 0 ? [gap] : [] };
}
