// The `folder:` of `/new`: an enabled folder, or for an owner a repository that a machine offers.
import { OFFERS } from "../../../../protocol/repositories.ts";
import type { OfferedRepository } from "../../../core/machines/offers.ts";
import type { ListedTarget } from "../../../core/machines/targets.ts";
import { keyOf } from "../../../ids.ts";
import { code, plain } from "../../render/markdown.ts";
import { allTargets, targetsAt } from "./all-projects.ts";
import { textOption } from "./handler.ts";
import type { Interaction } from "./interaction.ts";
import type { Suggestion } from "./replies.ts";

export const FOLDER_OPTION = textOption("folder", "The folder or repository to work in", {
  autocomplete: true,
});

/** A bridge's status and its answer come on two sockets, so the status may be a moment behind. */
const STATUS_WAITS_MS = [0, 100, 400, 1500];

/** `key` is what the option and its form carry. A folder with no targets is not enabled yet. */
interface FolderChoice extends OfferedRepository {
  key: string;
  targets: ListedTarget[];
}

/** `note` says what was done on the way, or with no `targets`, why nothing was sent. */
interface Destination {
  targets?: ListedTarget[];
  note?: string;
}

export async function suggestFolders(
  interaction: Interaction,
  typed: string,
): Promise<Suggestion[]> {
  const all = await choicesFor(interaction);
  return all
    .filter(({ name }) => name.toLowerCase().includes(typed))
    .map((choice) => ({ name: labelOf(choice, all), value: choice.key }));
}

/** The folders that `wanted` names, by a key from the list or by a name typed in full. */
export async function findFolders(
  interaction: Interaction,
  wanted: string,
): Promise<FolderChoice[]> {
  const all = await choicesFor(interaction);
  // A client that is edited after a pick sends the label in place of its value.
  return all.filter((it) => [it.key, it.name, labelOf(it, all)].includes(wanted));
}

/** Where `/new` may start. It first enables a wanted folder that is only on offer. */
export async function destinationOf(
  interaction: Interaction,
  wanted?: string,
): Promise<Destination> {
  if (wanted === undefined) return { targets: await targetsAt(interaction) };
  const found = await findFolders(interaction, wanted);
  const [only] = found;
  if (!only || found.length > 1) return { note: unclearFolder(found) };
  if (only.targets.length > 0) return { targets: only.targets };

  const { objects } = interaction;
  const { machine, name } = only;
  const { enabled, problem = "" } = await objects
    .project(OFFERS.project)
    .offers.enable({ machine, name });
  if (!enabled) return { note: `Nothing was sent: ${code(problem, 400)}` };
  const project = objects.project(enabled.project);
  await project.policyEditor.recordEnabled(interaction.requester, machine.name, name);
  const note = `Enabled ${code(name)} on ${code(machine.name)}.`;
  for (const waitMs of STATUS_WAITS_MS) {
    await new Promise<void>((resolve) => setTimeout(() => resolve(), waitMs));
    const targets = (await project.targets.list()).filter(
      (it) => it.machine.id === machine.id && it.ref.workspace === enabled.workspace,
    );
    if (targets.length > 0) return { targets, note };
  }
  return { note: `${note} Nothing was sent: it has reported no agent.` };
}

export function unclearFolder(found: FolderChoice[]): string {
  return found.length > 1
    ? "Nothing was sent: several folders have that name. Pick one from the list."
    : "Nothing was sent: that folder is not on the list. A machine offers its repositories with `gravity-relay connect --projects <folder>`.";
}

/** Anyone but an owner has rights in this channel's project alone, and sees only its folders. */
async function choicesFor(interaction: Interaction): Promise<FolderChoice[]> {
  const { settings, requester, objects } = interaction;
  const [targets, offered] = settings.OWNER_IDS.includes(requester.user)
    ? await Promise.all([allTargets(interaction), objects.project(OFFERS.project).offers.list()])
    : [await targetsAt(interaction), []];
  const enabled = new Map<string, FolderChoice>();
  for (const target of targets) {
    const { machine, ref, folderName: name } = target;
    const key = keyOf("workspace", machine.id, ref.workspace);
    enabled.set(key, {
      key,
      machine,
      name,
      targets: [...(enabled.get(key)?.targets ?? []), target],
    });
  }
  return [
    ...enabled.values(),
    ...offered.map((it) => ({ ...it, key: keyOf("offer", it.machine.id, it.name), targets: [] })),
  ];
}

function labelOf(choice: FolderChoice, all: FolderChoice[]): string {
  const { name, machine, targets } = choice;
  const workspace = targets[0]?.ref.workspace;
  const hasTwin = (it: FolderChoice): boolean =>
    it !== choice && it.name === name && it.machine.name === machine.name;
  const notes =
    workspace === undefined
      ? ["not enabled yet"]
      : [
          all.some(hasTwin) && workspace.slice(0, 6),
          !targets.some(({ online }) => online) && "offline",
        ];
  return [`${plain(name, 48)} on ${plain(machine.name, 24)}`, ...notes].filter(Boolean).join(" · ");
}
