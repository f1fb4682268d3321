// Setup stores no progress. Each step checks what exists, so a second run finishes an aborted one.
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { intro, outro } from "@clack/prompts";
import { findProgram, isHealthy, pair, tableOf, workingPairing } from "../../bridge/index.ts";
import { oneLine } from "../../protocol/text.ts";
import type { Pairing } from "../../bridge/local.ts";
import { messageOf } from "../../protocol/parse.ts";
import { isOlder } from "../../protocol/releases.ts";
import { VERSION } from "../../protocol/version.ts";
import { missingFrom } from "../../worker/discord/api/permissions.ts";
import { readsMessages, type Guild } from "../../worker/discord/api/application.ts";
import { launcherFor } from "../extension.ts";
import { makeOffers } from "../offers.ts";
import { ABOUT_PUSHES, INTERRUPTED, runSelfTest } from "../self-test.ts";
import { interrupted } from "../terminal.ts";
import { Bot, TokenRefused } from "./bot.ts";
import { deploy, logIn } from "./deploy.ts";
import { DeployedRelay } from "./deployed-relay.ts";
import { checkExisting, refuseDowngrade, type Setup, type SetupContext } from "./existing.ts";
import { parseToken, readInputs, type SetupOptions } from "./inputs.ts";
import { planOf } from "./plan.ts";
import { SetupScreen } from "./screen.ts";
import { storeSecrets, type Stored } from "./secrets.ts";
import { Wrangler } from "./wrangler.ts";

const AGAIN = "Run setup again to finish. It keeps what is done.";

const ENABLE = "Enable a folder: in the editor, or with `gravity-relay connect <folder>`.";
const TEST_LATER = "To try it with a test card, run `gravity-relay doctor --live`.";

const WHERE_THE_TOKEN_IS = `Open https://discord.com/developers/applications and choose New Application.
On its Bot page, choose Reset Token, and copy it.`;

export async function setupCommand(options: SetupOptions): Promise<number> {
  // In `npm run setup --dry-run`, npm keeps the flag for itself.
  const dryRun = options.dryRun || process.env.npm_config_dry_run === "true";
  const { inputs, fromFile } = readInputs(options);
  if (options.extension && options.editor !== undefined) launcherFor(options.editor);
  const screen = new SetupScreen(options);
  if (!screen.interactive && !options.yes && !dryRun) {
    throw new Error("There is no terminal to ask in. Pass --yes, and set DISCORD_BOT_TOKEN.");
  }
  const setup = { screen, wrangler: new Wrangler(options.dist, inputs), inputs, options };
  intro(`Gravity Relay ${VERSION} setup`);
  if (fromFile) screen.say("Using the settings in .env.");

  // Clack's spinner reads Ctrl-C as a key and exits with 0, so an exit handler corrects the code.
  const stopped = (): void => {
    console.error(`\n${AGAIN}`);
    process.exitCode = INTERRUPTED;
  };
  process.once("exit", stopped);
  let working = true;
  // The self-test handles its own interruption, since it must withdraw its card first.
  void interrupted().then(() => working && process.exit(INTERRUPTED));
  let pairing: Pairing | undefined;
  try {
    if (dryRun) await showPlan(setup);
    else pairing = await run(setup);
  } finally {
    working = false;
    process.off("exit", stopped);
  }

  if (pairing && screen.interactive && !options.yes) return endWithSelfTest(screen, pairing);
  if (dryRun) outro("That was a dry run. Nothing was changed.");
  else if (pairing) outro(`Ready. ${TEST_LATER}\n   ${ENABLE}`);
  else outro("The relay is ready. To pair a machine, run /pair in Discord.");
  return 0;
}

async function endWithSelfTest(screen: SetupScreen, pairing: Pairing): Promise<number> {
  const instruct = screen.say;
  const { checks, cutShort } = await runSelfTest({ pairing, messages: false, instruct });
  if (!isHealthy(checks)) {
    screen.warn(tableOf(checks));
    outro("The relay is deployed and this machine is paired, but the test did not pass.");
    return 1;
  }
  outro(`Ready. ${cutShort ? TEST_LATER : "Your tap reached this machine."}\n   ${ENABLE}`);
  return cutShort === "interrupted" ? INTERRUPTED : 0;
}

async function showPlan(setup: Setup): Promise<void> {
  const bot = setup.inputs.DISCORD_BOT_TOKEN === undefined ? undefined : await signIn(setup);
  const endpoint = bot?.application.interactions_endpoint_url;
  const elsewhere = endpoint && !mayBeOurs(setup, endpoint) ? siteOf(endpoint) : undefined;
  setup.screen.say(await planOf(setup, bot, elsewhere));
}

/** Gives this machine's pairing, if it has one with the relay. */
async function run(setup: Setup): Promise<Pairing | undefined> {
  const { screen, options } = setup;
  const bot = await signIn(setup);
  const context = { ...setup, bot };
  const { DISCORD_BOT_TOKEN: token } = bot.credentials;
  const endpoint = bot.application.interactions_endpoint_url;
  // An endpoint that may be ours is checked after the deploy, which tells the relay's address.
  const undecided = endpoint && mayBeOurs(setup, endpoint);
  if (undecided)
    refuseDowngrade(await new DeployedRelay(new URL(endpoint).origin, token).version());
  else if (endpoint) await takeInteractions(context, endpoint);

  const guilds = await joinServer(context);
  if (!endpoint) await takeCommands(context, guilds);
  await logIn(context);
  const existing = await checkExisting(context);
  const relay = new DeployedRelay(await deploy(context), token);
  if (undecided && endpoint !== relay.endpoint) await takeInteractions(context, endpoint);
  const stored = await storeSecrets({ ...context, relay, existing, guilds });
  await prepareDiscord(context, relay, stored);

  const missing = missingFrom(guilds.find(({ id }) => id === stored.guild)?.permissions ?? 0n);
  if (missing.length > 0) {
    const link = bot.inviteLink(stored.guild);
    screen.warn(`The bot lacks ${missing.join(", ")}. To grant that, open:\n${link}`);
  }
  if (isCheckout(options.dist) && findProgram("gravity-relay", process.env) === undefined) {
    screen.say(`To put gravity-relay on the PATH, run \`npm link\` in ${dirname(options.dist)}.`);
  }
  const pairing = options.pair ? await pairMachine(setup, relay) : undefined;
  const before = existing.version;
  if (before && isOlder(before, VERSION)) {
    screen.warn(
      `The relay was ${oneLine(before)}. Install ${VERSION} on each paired machine, then reload its editor windows and restart \`connect\`.`,
    );
  }
  screen.say(ABOUT_PUSHES);
  return pairing;
}

async function signIn({ screen, inputs }: Setup): Promise<Bot> {
  const { DISCORD_BOT_TOKEN: preset, DISCORD_API_BASE } = inputs;
  if (preset === undefined) {
    if (!screen.interactive) throw new Error(`Set DISCORD_BOT_TOKEN. ${WHERE_THE_TOKEN_IS}`);
    screen.say(WHERE_THE_TOKEN_IS);
  }
  for (;;) {
    const DISCORD_BOT_TOKEN = preset ?? (await screen.secret("The bot's token", parseToken));
    try {
      return await screen.step(
        "Reading the application",
        () => Bot.signIn({ DISCORD_API_BASE, DISCORD_BOT_TOKEN }),
        ({ name, owner }) => `The bot is ${name}, and belongs to ${owner.name}`,
      );
    } catch (error) {
      if (preset !== undefined || !(error instanceof TokenRefused)) throw error;
      screen.warn(error.message);
    }
  }
}

function mayBeOurs({ inputs, wrangler }: Setup, endpoint: string): boolean {
  const url = inputs["--url"];
  if (url !== undefined && endpoint === `${url}/interactions`) return true;
  const usual = /^https:\/\/([\w-]+)\.[\w-]+\.workers\.dev\/interactions$/.exec(endpoint);
  return usual?.[1] === wrangler.worker;
}

async function takeInteractions({ screen, bot }: SetupContext, endpoint: string): Promise<void> {
  const problem = `The interactions of ${bot.name} go to ${siteOf(endpoint)}, which would stop getting them. If that is this relay, name it with --url or --worker.`;
  await screen.confirmTakeOver(problem, "Take them over?");
}

/** With no URL, interactions go to whatever program is logged in as the bot. */
async function takeCommands(
  { screen, options, bot }: SetupContext,
  guilds: Guild[],
): Promise<void> {
  const others = options.takeOver ? [] : await bot.otherCommands(guilds);
  if (others.length === 0) return;
  const problem = `${bot.name} has commands that are not the relay's (${others.slice(0, 5).join(", ")}), which would stop working. A new application avoids that.`;
  await screen.confirmTakeOver(problem, "Take it over?");
}

async function joinServer({ screen, inputs, bot }: SetupContext): Promise<Guild[]> {
  const guilds = await bot.guilds(inputs.DISCORD_GUILD_ID);
  if (guilds.length > 0) return guilds;
  const link = bot.inviteLink(inputs.DISCORD_GUILD_ID);
  screen.say(`Add the bot to a server that you manage:\n${link}`);
  return screen.step(
    "Waiting for the bot to join",
    () => bot.waitToJoin(inputs.DISCORD_GUILD_ID),
    (joined) => `The bot has joined ${joined.map(({ name }) => name).join(", ")}`,
  );
}

async function prepareDiscord(
  { screen, bot }: SetupContext,
  relay: DeployedRelay,
  { guild, typed }: Stored,
): Promise<void> {
  await screen.step(
    "Setting the interactions URL",
    (onWait) => bot.setEndpoint(relay.endpoint, onWait),
    () => "Discord sends taps to the relay",
  );
  if (typed && !readsMessages(bot.application)) {
    const turnOn = async (): Promise<void> => {
      if (!readsMessages(await bot.turnOnMessageContent())) throw new Error("It stayed off.");
    };
    await screen
      .step("Turning on Message Content", turnOn, () => "Message Content is on")
      .catch((error: unknown) => {
        const remedy = "For typed messages, turn on Message Content Intent on the Bot page.";
        screen.warn(`${messageOf(error)} ${remedy}`);
      });
  }
  await screen.step(
    "Registering the slash commands",
    () => bot.registerCommands(guild),
    () => "Registered the slash commands",
  );
}

async function pairMachine(
  { screen, options }: Setup,
  relay: DeployedRelay,
): Promise<Pairing | undefined> {
  const { home, name } = options;
  const kept = await workingPairing(home, relay.origin);
  const pairing =
    kept ?? (await pair(home, (await relay.pairingLink()).href, screen.confirm, name));
  if (!pairing) return undefined;
  screen.say(`${kept ? "Still paired" : "Paired"} as ${pairing.name}.`);
  await makeOffers({ ...options, confirm: screen.confirm, say: screen.say });
  return pairing;
}

function isCheckout(dist: string): boolean {
  return existsSync(join(dist, "..", "cli"));
}

/** Without the path, which can be another service's secret. */
function siteOf(endpoint: string): string {
  return URL.canParse(endpoint) ? new URL(endpoint).origin : "another address";
}
