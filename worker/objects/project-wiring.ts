import { createCore, type CoreHost, type ProjectCore } from "../core/project-core.ts";
import { ProjectStore } from "../core/project/store.ts";
import { Database, type Storage } from "../database.ts";
import { Lease, LeaseStore } from "../discord/api/leases.ts";
import { RateLimits } from "../discord/api/rate-limits.ts";
import type { Rest } from "../discord/api/rest.ts";
import type { ProjectServices } from "../discord/inbound/objects.ts";
import { MessageRereads } from "../discord/inbound/typed/rereads.ts";
import { linksFor } from "../discord/links.ts";
import { ChannelTasks } from "../discord/outbox/channel-tasks.ts";
import { Drainer } from "../discord/outbox/drainer.ts";
import { Outbox } from "../discord/outbox/outbox.ts";
import { OutboxSender } from "../discord/outbox/sender.ts";
import { Uploads } from "../discord/outbox/uploads.ts";
import { overviewOf } from "../discord/overview.ts";
import { discordPublisher } from "../discord/publisher.ts";
import { renderAuditPage } from "../discord/render/audit-page.ts";
import { RoleLookupQueue } from "../discord/role-lookups.ts";
import type { Settings } from "../settings.ts";
import { MIGRATIONS } from "./project-migrations.ts";
import { ReaderReports } from "./reader-reports.ts";

interface Platform extends Pick<CoreHost, "sockets" | "others" | "onCommit" | "transcribe"> {
  storage: Storage;
  settings: Settings;
  restWith(lease: Lease): Rest;
}

export interface WiredProject {
  core: ProjectCore;
  services: ProjectServices;
  outbox: Outbox;
  drainer: Drainer;
  lease: Lease;
  reports: ReaderReports;
  /** Deletes the old dedup, link, lease and rate-limit rows that the next write would replace. An idle project has none. */
  tidy(): void;
}

/** Joins a project's core to its Discord side, over one database. */
export function wireProject(platform: Platform): WiredProject {
  const { storage, settings } = platform;
  const db = new Database(storage, MIGRATIONS);
  const project = new ProjectStore(db);
  const leases = new LeaseStore(db);
  const lease = new Lease(leases, () => project.get().id);
  const outbox = new Outbox(db);
  const channelTasks = new ChannelTasks(db, settings.DISCORD_BOT_TOKEN);
  const roleLookups = new RoleLookupQueue(db, settings.DISCORD_GUILD_ID, () => core);
  const sender = new OutboxSender(
    db,
    outbox,
    channelTasks,
    project,
    settings,
    platform.restWith(lease),
    new Uploads((thread, contents) => core.files.download(thread, contents)),
    (key, whole) => core.requests.posted(key, whole),
    (channel) => {
      for (const grant of core.policyStore.grants()) channelTasks.setViewer(channel, grant);
    },
  );
  const core: ProjectCore = createCore({
    ...platform,
    db,
    project,
    publisher: discordPublisher(project, outbox, sender, channelTasks, settings),
    roleLookups,
    locate: (machine, workspaces) => linksFor(core, outbox, machine, workspaces),
    onCommit: () => {
      drainer.wake();
      platform.onCommit();
    },
  });
  const rereads = new MessageRereads(settings.DISCORD_GUILD_ID, core);
  const queues = { voiceNotes: core.voiceNotes, rereads, roleLookups, channelTasks };
  const drainer = new Drainer(outbox, queues, sender);
  const services: ProjectServices = {
    ...core.services,
    overview: (origin) => overviewOf(core, outbox, [channelTasks, roleLookups], settings, origin),
    auditPage: (query) => renderAuditPage(query, core.auditStore),
  };
  const tidy = (): void => {
    project.removeOldInteractions();
    core.diffLinks.removeExpired();
    new RateLimits(db).removeExpired();
    leases.removeEndedBy(Date.now());
  };
  return { core, services, outbox, drainer, lease, reports: new ReaderReports(db), tidy };
}
