// An owner's commands for one project: auto mode, rules, access and the audit.
import { LIMITS } from "../../../../protocol/limits.ts";
import { inviteLink, mayManageRoles } from "../../api/permissions.ts";
import { lines, mention } from "../../render/markdown.ts";
import { autoLine, autoTurnsLine, grantLine } from "../../render/policy.ts";
import type { RemoteProject } from "../objects.ts";
import { parseSpan } from "../time-span.ts";
import { inProject, oneOf, OPTION, textOption, type SlashCommand } from "./handler.ts";
import type { Interaction } from "./interaction.ts";
import { paged } from "./pages.ts";
import { privately, type InteractionReply } from "./replies.ts";
import { REPEATED, RULES_COMMAND } from "./rules.ts";

const SEAT_BELT =
  "-# Risky steps still ask, as do questions, plans and reviews. That is a seat belt, not a sandbox.";

export const POLICY_COMMANDS: SlashCommand[] = [
  {
    name: "auto",
    description: "Allow this project's ordinary requests without asking, for a while",
    options: [
      oneOf("mode", "Leave it out to see which it is", ["on", "off"]),
      textOption("for", "Such as 30m, 8h or forever. One hour unless told"),
    ],
    need: "owner",
    run: inProject(setAuto),
  },
  RULES_COMMAND,
  {
    name: "access",
    description: "See or change who may approve and prompt in this project",
    options: [
      { type: OPTION.user, name: "user", description: "A person" },
      { type: OPTION.role, name: "role", description: "Everyone who has this role" },
      oneOf("may", "What they may do", ["approve", "prompt", "both", "nothing"]),
    ],
    need: "owner",
    run: inProject(setAccess),
  },
  {
    name: "audit",
    description: "See who or what decided each request in this project",
    options: [
      oneOf("export", "Get it as a file", ["json", "csv"]),
      {
        type: OPTION.integer,
        name: "before",
        description: "Only entries before this one",
        min_value: 1,
      },
    ],
    need: "owner",
    run: inProject(async (interaction, project) => {
      const format = (["json", "csv"] as const).find((it) => it === interaction.option("export"));
      const given = interaction.option("before");
      const before = given === undefined ? undefined : Number(given);
      const { text, file } = await project.auditPage({ format, before });
      return privately(text, { file });
    }),
  },
];

async function setAuto(
  interaction: Interaction,
  project: RemoteProject,
): Promise<InteractionReply> {
  const time = interaction.option("for");
  const mode = interaction.option("mode") ?? (time && "on");
  if (mode === undefined) {
    const [state, turns] = await Promise.all([project.policy.auto(), project.autoTurns.count()]);
    return privately(lines(autoLine(state), turns > 0 && autoTurnsLine(turns)));
  }
  const on = mode === "on";
  const span = parseSpan(on ? time : "");
  if (!span.ok) return privately(`Nothing was changed. ${span.problem}`);
  const result = await project.policyEditor.setAuto(interaction.requester, on, span.value);
  return privately(lines(autoLine(result), !result.overtaken && on && SEAT_BELT));
}

async function setAccess(
  interaction: Interaction,
  project: RemoteProject,
): Promise<InteractionReply> {
  const { settings, payload, requester } = interaction;
  const [user, role, may] = ["user", "role", "may"].map((name) => interaction.option(name));
  const id = user ?? role;
  if (id === undefined && may === undefined) {
    const owners = `Owners: ${settings.OWNER_IDS.map(mention).join(" ")}`;
    const rows = (await project.policyStore.grants()).map(grantLine);
    return paged(interaction, ["**Access to this project**", owners], rows);
  }
  if (id === undefined || may === undefined || (user !== undefined && role !== undefined)) {
    return privately("Nothing was changed: give one `user` or one `role`, and what they `may` do.");
  }
  if (settings.OWNER_IDS.includes(id)) {
    return privately("Nothing was changed: owners can do everything. `OWNER_IDS` names them.");
  }
  const isBot = "resolved" in payload.data && payload.data.resolved.users[id]?.bot;
  // The role with the server's own id is @everyone.
  if (id === settings.DISCORD_GUILD_ID || isBot) {
    return privately("Nothing was changed: access cannot be given to a bot, or to everyone.");
  }
  const approve = may === "approve" || may === "both";
  const prompt = may === "prompt" || may === "both";
  const grant = { id, kind: user === undefined ? "role" : "user", approve, prompt } as const;
  const result = await project.policyEditor.setGrant(requester, grant);
  if (result.kind === "repeated") return privately(REPEATED);
  if (result.kind === "full") {
    return privately(
      `Nothing was changed: a project names at most ${LIMITS.grants} people and roles. Use a role.`,
    );
  }
  const unable = !mayManageRoles(BigInt(payload.app_permissions ?? 0));
  const remedy = `⚠️ To change who sees this channel, the bot needs **Manage Roles**. [Grant it](${inviteLink(settings, "Manage Roles")}), then run \`/status\`.`;
  const power = "-# Either right lets them have code run on this project's machines.";
  const kept = "⚠️ They keep whatever their roles give them. `/access` lists those roles.";
  const keeps = user && may !== "both" && result.before.some(({ kind }) => kind === "role");
  const text = lines(grantLine(grant), keeps && kept, unable && remedy, may !== "nothing" && power);
  return privately(text);
}
