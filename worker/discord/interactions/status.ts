import { VERSION } from "../../../protocol/version.ts";
import type { Overview } from "../../project/overview.ts";
import { readerOf } from "../../reader/object.ts";
import { NO_WORKSPACE } from "../render/offer.ts";
import { code, count, list, relativeTime } from "../markdown.ts";
import { inviteLink, missingFrom } from "../permissions.ts";
import { autoLine } from "../render/policy.ts";
import { privately, type Reply } from "./replies.ts";
import type { Act, Context } from "./schema.ts";
import { overviews, projectAt } from "./survey.ts";

export async function status(act: Act, { env, settings }: Context): Promise<Reply> {
  const [{ machines, away, projects, gaps }, unread] = await Promise.all([
    overviews(env),
    readerOf(env).problem(),
  ]);
  const lines = [
    `**Gravity Relay ${VERSION}** · ${count(machines.length, "machine")} paired · ${away ? "away" : "at the desk"}`,
  ];
  if (unread !== null)
    lines.push(`⚠️ Typed messages could not be read: ${code(unread)}. \`/ask\` still works.`);
  const missing = act.app_permissions ? missingFrom(BigInt(act.app_permissions)) : [];
  if (missing.length > 0) {
    lines.push(
      `⚠️ Here the bot lacks **${missing.join("**, **")}**. Grant that to its role, or [invite it again](${inviteLink(settings)}).`,
    );
  }
  if (machines.length === 0) lines.push("Run `/pair` to add a computer.");
  else if (projects.length + gaps.length === 0) {
    lines.push(NO_WORKSPACE);
  }
  // What needs attention goes first, in case the rest does not fit.
  const ranked = projects.toSorted(
    (a, b) => b.problems.length - a.problems.length || b.bridges.length - a.bridges.length,
  );
  return privately(list([...lines, ...gaps, ...ranked.flatMap(projectLines)]));
}

export async function pending(act: Act, { env, settings, user }: Context): Promise<Reply> {
  // Anyone but an owner was let in for this channel's project alone.
  const here = async (): Promise<Overview[]> => {
    const project = await projectAt(act, env);
    return project ? [await project.overview()] : [];
  };
  const { projects, gaps } = settings.OWNER_IDS.includes(user)
    ? await overviews(env)
    : { projects: await here(), gaps: [] };
  const requests = projects
    .flatMap((project) => project.requests.map((request) => ({ ...request, project })))
    .sort((a, b) => a.createdAt - b.createdAt);
  const lines = requests.map(({ subject, state, createdAt, hidden, place, project }) => {
    const card = place
      ? `[open the card](https://discord.com/channels/${settings.DISCORD_GUILD_ID}/${place.thread}/${place.message})`
      : hidden
        ? "at the desk"
        : "card not posted yet, see `/status`";
    const answered = state === "open" ? "" : " · answered, not confirmed";
    return `- ${code(subject)} in ${code(project.name)}, ${relativeTime(createdAt)}${answered} · ${card}`;
  });
  const top = lines.length > 0 ? `**${count(lines.length, "request")} waiting**` : "Nothing waits.";
  return privately(list([top, ...gaps, ...lines]));
}

function projectLines({ name, channelId, auto, bridges, requests, problems }: Overview): string[] {
  const online = [...new Set(bridges.map((bridge) => code(bridge.name)))];
  const parts = [
    `${online.length > 0 ? "🟢" : "⚪"} ${channelId === null ? code(name) : `<#${channelId}>`}`,
    online.length > 0 ? `online on ${online.slice(0, 5).join(", ")}` : "offline",
    count(requests.length, "open request"),
    ...(auto.on ? [autoLine(auto)] : []),
  ];
  const onMachines = bridges.flatMap((bridge) =>
    bridge.problems.map((problem) => `${code(bridge.name)}: ${code(problem, 400)}`),
  );
  return [parts.join(" · "), ...[...new Set([...problems, ...onMachines])].map((p) => `- ⚠️ ${p}`)];
}
