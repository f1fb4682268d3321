import { isOlder } from "../../../../protocol/releases.ts";
import { OFFERS } from "../../../../protocol/repositories.ts";
import { PAIR_PATH } from "../../../../protocol/routes.ts";
import { sign } from "../../../../protocol/signing.ts";
import { VERSION } from "../../../../protocol/version.ts";
import { code, codeBlock, plain, relativeTime } from "../../render/markdown.ts";
import { askAllProjects } from "./all-projects.ts";
import type { SlashCommand } from "./handler.ts";
import type { Interaction } from "./interaction.ts";
import { paged } from "./pages.ts";
import { privately, type InteractionReply } from "./replies.ts";

export const MACHINE_COMMANDS: SlashCommand[] = [
  {
    name: "pair",
    description: "Get a link that pairs a computer with this relay",
    need: "owner",
    async run({ objects, settings, origin, requester: { source } }) {
      await objects.directory.offerPairing(source);
      const link = origin + PAIR_PATH + (await sign(settings.RELAY_SECRET, "pairing", source));
      return privately(
        [
          "Run this on the computer where your agent works, or paste it into the editor's **Gravity Relay: Pair** command.",
          codeBlock("sh", `gravity-relay pair ${link}`),
          "-# It works once, for 10 minutes. Keep it to yourself.",
        ].join("\n"),
      );
    },
  },
  {
    name: "machines",
    description: "List the paired computers, or revoke one",
    need: "owner",
    async run(interaction) {
      const [picked] = interaction.values ?? [];
      if (picked === undefined) return listMachines(interaction, []);
      const revoked = await interaction.objects.directory.revoke(picked);
      const result = revoked
        ? `🔒 Revoked ${code(revoked.name)}. Its open requests are closed, and it cannot connect again.`
        : "That machine was already revoked.";
      return listMachines(interaction, [result]);
    },
  },
];

async function listMachines(interaction: Interaction, above: string[]): Promise<InteractionReply> {
  const [{ machines, projects, warnings }, offering] = await Promise.all([
    askAllProjects(interaction, (it) => it.overview()),
    // A machine with no enabled folder is connected only here.
    interaction.objects.project(OFFERS.project).bridges.summaries(),
  ]);
  if (machines.length === 0) {
    return paged(interaction, [...above, "No machine is paired. Run `/pair`."], []);
  }
  const bridges = [...projects.flatMap((project) => project.bridges), ...offering];
  const rows = machines.map(({ id, name, paired_at: pairedAt }) => {
    const versions = [...new Set(bridges.flatMap((it) => (it.machine === id ? [it.version] : [])))];
    const shown = versions.slice(0, 3).map((version) => code(version));
    const state = versions.length === 0 ? "offline" : `online, version ${shown.join(", ")}`;
    return `${versions.length === 0 ? "⚪" : "🟢"} ${code(name)} ${state}${versionWarning(versions)} · paired ${relativeTime(pairedAt)} · id \`${id}\``;
  });
  const options = machines.map(({ id, name }) => ({
    label: plain(name, 100),
    description: `id ${id}`,
    value: id,
  }));
  const menu = { customId: "machines/", placeholder: "Revoke a machine at once", options };
  return paged(interaction, [...above, "**Machines**", ...warnings], rows, menu);
}

/** A machine's windows can differ, since one keeps its old extension until it is reloaded. */
function versionWarning(versions: string[]): string {
  if (versions.some((version) => isOlder(version, VERSION))) {
    return ` · ⚠️ **outdated**: install ${VERSION} there and reload`;
  }
  const ahead = versions.some((version) => isOlder(VERSION, version));
  return ahead ? ` · ⚠️ newer than this relay (${VERSION}): run \`gravity-relay setup\` there` : "";
}
