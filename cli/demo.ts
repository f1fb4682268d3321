import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import {
  antigravity,
  Bridge,
  isGitInstalled,
  listAgents,
  pair,
  parseLink,
  registeredAgents,
  runGit,
  systemHost,
} from "../bridge/index.ts";
import { Folders, pollUntil } from "../bridge/local.ts";
import { SECOND_MS } from "../protocol/limits.ts";
import { messageOf } from "../protocol/parse.ts";
import { startAntigravity } from "../sandbox/antigravity/index.ts";
import { playStory, writeProject } from "../sandbox/antigravity/story.ts";
import { startDiscord, type Discord } from "../sandbox/discord/index.ts";
import type { OwnAgents } from "../sandbox/page/actions.ts";
import type { OwnAgent } from "../sandbox/page/contract.ts";
import { startPage } from "../sandbox/page/index.ts";
import { settingsFor, startRelay } from "../sandbox/relay.ts";
import { register } from "./register.ts";
import { interrupted, terminalLog } from "./terminal.ts";
import type { CliOptions } from "./usage.ts";

const WAIT_MS = 30 * SECOND_MS;
const THREAD_WAIT_MS = 15 * SECOND_MS;
const QUIET_LOG = { ...terminalLog, info: (): void => {} };

/** The real Worker and the real bridge, between stand-ins for Discord and Antigravity. */
export async function demoCommand({ dist }: CliOptions): Promise<void> {
  const scratch = realpathSync(mkdtempSync(join(tmpdir(), "gravity-relay-demo-")));
  const playground = join(scratch, "playground");
  const stopped = interrupted();
  const discord = await startDiscord();
  const settings = settingsFor(discord);
  const starting = startRelay({ root: dirname(dist), settings, storage: join(scratch, "relay") });
  // Miniflare ends workerd and then this process on Ctrl-C, so only an exit handler is sure to run.
  process.once("exit", () => {
    if (existsSync(join(playground, ".git", "worktrees"))) {
      console.log("The worktrees that your agent made are left in ~/gravity-relay-worktrees.");
    }
    rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
  });
  const relay = await starting;
  await discord.setInteractionsUrl(`${relay.url}/interactions`);
  await register(settings);

  const home = join(scratch, "demo-state");
  const folder = join(scratch, "greeter");
  const notice = await createProject(folder);
  discord.addMember("teammate", [discord.addRole("reviewers")]);
  await pair(home, await pairingLink(discord), () => Promise.resolve(true), "demo-laptop");
  new Folders(home).set(folder, true);

  const agentHome = join(scratch, "agent-home");
  mkdirSync(agentHome);
  const simulated = await startAntigravity({ folders: [folder], home: agentHome });
  const host = { ...systemHost(), home: agentHome, hubExports: () => simulated.exports };
  const agents = [antigravity(host, { editor: simulated.editor })];
  const bridge = new Bridge({ home, agents, folders: () => [folder], log: QUIET_LOG });
  // Start following the agent before the story plays: a bridge does not relay earlier history.
  bridge.refresh();
  playStory(simulated, folder, { onEvent: (line) => terminalLog.info(line), hasGit: !notice });
  const ownAgents = new Playground(discord, home, playground);
  const page = await startPage({ discord, assets: join(dist, "page"), notice, ownAgents });
  const hasCard = (): boolean => discord.messages().some((it) => it.buttons.includes("Proceed"));
  if (!(await pollUntil(hasCard, WAIT_MS))) throw new Error("No card appeared.");

  const yours = `node "${join(dist, "cli.js")}" --home "${join(scratch, "your-state")}"`;
  console.log(`
Gravity Relay's sandbox is running, and a card is waiting:

  ${page.url}

The agent there is simulated, and works in ${folder}
${notice ? `\n${notice}\n` : ""}
"Try your own agent" on the page starts a terminal agent that you have installed.
The page can then approve real commands, so keep its address to yourself.

For your real Antigravity, or a folder of your own, run these in a second terminal.
/pair on the page gives a fresh link.

  ${yours} pair ${await pairingLink(discord)}
  ${yours} connect <folder>

Ctrl-C stops everything, and removes the temporary folder.
`);
  await stopped;
  await Promise.all([bridge.stop(), ownAgents.stop()]);
  await relay.close();
}

async function pairingLink(discord: Discord): Promise<string> {
  const { message } = await discord.command("pair");
  return parseLink(message?.content ?? "").href;
}

/** Writes the story's project and commits it. If git cannot, it gives a notice that says so. */
async function createProject(folder: string): Promise<string | undefined> {
  writeProject(folder);
  const steps = [
    ["init", "--quiet", "--template="],
    ["symbolic-ref", "HEAD", "refs/heads/main"],
    ["config", "user.name", "Demo"],
    ["config", "user.email", "demo@example.com"],
    ["config", "commit.gpgSign", "false"],
    ["add", "--all"],
    ["commit", "--quiet", "--message=Begin"],
  ];
  try {
    for (const step of steps) await runGit(folder, step);
    return undefined;
  } catch (error) {
    const cause = isGitInstalled() ? `Git failed (${messageOf(error)})` : "Git is not installed";
    return `${cause}, so this demo has no diff page, undo or commit.`;
  }
}

/** A second project, for the user's own terminal agents. It exists once the page starts one. */
class Playground implements OwnAgents {
  private bridge: Bridge | undefined;
  private created: Promise<unknown> | undefined;

  constructor(
    private readonly discord: Discord,
    private readonly home: string,
    private readonly folder: string,
  ) {}

  list(): OwnAgent[] {
    // A remedy's command must change the demo's state folder, and not the user's own.
    const command = `\`gravity-relay --home "${this.home}" `;
    return listAgents(this.home).agents.map(({ id, name, remedy }) => ({
      id,
      name,
      remedy: remedy?.split("`gravity-relay ").join(command),
    }));
  }

  async start(agent: string, prompt: string): Promise<string> {
    const { discord, home, folder } = this;
    const listed = this.list();
    const chosen = listed.find(({ id }) => id === agent);
    if (!chosen || chosen.remedy) throw new Error(chosen?.remedy ?? "There is no such agent.");
    await (this.created ??= createProject(folder));
    new Folders(home).set(folder, true);
    const agents = registeredAgents().filter(({ id }) => listed.some((it) => it.id === id));
    this.bridge ??= new Bridge({ home, agents, folders: () => [folder], log: QUIET_LOG });
    this.bridge.refresh();
    const isOffered = async (): Promise<boolean> => {
      const { choices } = await discord.autocomplete("new", { focused: "agent" });
      return choices.some(({ value }) => value === agent);
    };
    if (!(await pollUntil(isOffered, WAIT_MS))) throw new Error("It did not connect to the relay.");

    // No other project has this agent, so /new finds the playground from #general.
    const earlier = discord.threads().length;
    const options = { agent, prompt, worktree: false };
    const { failure, message } = await discord.command("new", { options });
    if (failure !== undefined) throw new Error(failure);
    const thread = await pollUntil(() => discord.threads()[earlier], THREAD_WAIT_MS);
    if (!thread)
      throw new Error(`No thread opened. The relay said: ${message?.content ?? "nothing"}`);
    return thread.id;
  }

  async stop(): Promise<void> {
    await this.bridge?.stop();
  }
}
