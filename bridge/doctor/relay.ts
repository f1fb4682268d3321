import { once } from "node:events";
import { HEARTBEAT } from "../../protocol/limits.ts";
import { messageOf } from "../../protocol/parse.ts";
import { isOlder } from "../../protocol/releases.ts";
import {
  BAD_TOKEN,
  Checkup,
  CHECKUP_PATH,
  CHECKUP_PROJECTS,
  HEALTH_PATH,
  RelayHealth,
  TOO_MANY_CHECKUPS,
  type Check,
} from "../../protocol/routes.ts";
import { oneLine } from "../../protocol/text.ts";
import { PROTOCOL, VERSION } from "../../protocol/version.ts";
import type { BridgeStatus } from "../bridge.ts";
import { networkErrorText } from "../system/http.ts";
import { describeRoute } from "../system/proxy.ts";
import { asMachine, callRelay, openSocket, Refused } from "../api/relay.ts";
import { readPairing, type Pairing } from "../state/pairing.ts";
import { TIMING } from "../system/timing.ts";
import { workspaceAt } from "../workspace/identity.ts";
import { failedCheck, okCheck, withSkipped } from "./checks.ts";
import type { DoctorOptions } from "./index.ts";

/** Always listed, in this order. The relay checks those from `token` on, and may add others. */
const NAMES =
  "pairing relay socket bridge versions token endpoint commands permissions intent".split(" ");

const PAIR = "Run /pair in Discord, and then the line that it gives.";
const PAIR_OR_SETUP = `${PAIR} With no relay yet, run \`gravity-relay setup\`.`;
const SETUP = "Run `gravity-relay setup` again.";
const NETWORK =
  "Check this machine's network, HTTPS_PROXY and NO_PROXY. If the Worker is gone, run `gravity-relay setup` again.";

export async function relayChecks(options: DoctorOptions, folders: string[]): Promise<Check[]> {
  let made: Check[];
  try {
    const pairing = readPairing(options.home, options.proxy);
    made = pairing
      ? await checkPaired(options, pairing, folders)
      : [failedCheck("pairing", "This machine is not paired.", PAIR_OR_SETUP)];
  } catch (error) {
    made = [failedCheck("pairing", messageOf(error), PAIR)];
  }
  return [...withSkipped(NAMES, made), ...made.filter(({ name }) => !NAMES.includes(name))];
}

async function checkPaired(
  { home, running }: DoctorOptions,
  pairing: Pairing,
  folders: string[],
): Promise<Check[]> {
  const url = new URL(HEALTH_PATH, pairing.relay);
  let health: RelayHealth;
  try {
    health = await callRelay(url, RelayHealth, { proxy: pairing.proxy });
  } catch (error) {
    return [failedCheck("relay", messageOf(error), error instanceof Refused ? SETUP : NETWORK)];
  }
  const relay = okCheck("relay", `${pairing.relay} answers${describeRoute(url, pairing.proxy)}.`);

  let checkup: Checkup;
  try {
    const projects = folders.map((it) => workspaceAt(it, home, pairing.machine).project.project);
    checkup = await requestCheckup(pairing, projects);
  } catch (error) {
    const versions = versionsCheck(health, []);
    if (error instanceof Refused && error.code === TOO_MANY_CHECKUPS) {
      const remedy = "Use /status in Discord, or try again after midnight UTC.";
      return [failedCheck("relay", error.message, remedy), versions];
    }
    return error instanceof Refused && error.code === BAD_TOKEN
      ? [failedCheck("pairing", error.message, PAIR), relay, versions]
      : [failedCheck("relay", messageOf(error), `Try again. If it lasts: ${SETUP}`), versions];
  }
  return [
    okCheck("pairing", `Paired as ${oneLine(pairing.name)}.`),
    relay,
    ...checkup.checks,
    await socketCheck(pairing, running),
    bridgeCheck(folders, checkup.bridges),
    versionsCheck(health, checkup.bridges),
  ];
}

/** The checks that only the relay can make, with their text made safe for a terminal. */
export async function requestCheckup(pairing: Pairing, projects: string[]): Promise<Checkup> {
  const url = new URL(CHECKUP_PATH, pairing.relay);
  for (const id of [...new Set(projects)].slice(0, CHECKUP_PROJECTS)) {
    url.searchParams.append("project", id);
  }
  const options = { ...asMachine(pairing), timeoutMs: 3 * TIMING.answerMs };
  const { checks, bridges } = await callRelay(url, Checkup, options);
  return {
    bridges,
    checks: checks.map(({ name, state, detail, remedy }) => ({
      name: oneLine(name),
      state,
      detail: oneLine(detail),
      remedy: remedy && oneLine(remedy),
    })),
  };
}

/** A check of its own, because a proxy or a firewall can pass HTTP and still stop WebSockets. */
async function socketCheck(pairing: Pairing, running: BridgeStatus | undefined): Promise<Check> {
  const route = describeRoute(new URL(pairing.relay), pairing.proxy);
  const signal = AbortSignal.timeout(TIMING.answerMs);
  const socket = openSocket(pairing, CHECKUP_PATH).on("error", () => {});
  try {
    await once(socket, "open", { signal });
    socket.send(HEARTBEAT.ping);
    await once(socket, "message", { signal });
  } catch (error) {
    const reason = signal.aborted ? "no answer" : oneLine(networkErrorText(error));
    const remedy = `Have the proxy or firewall let WebSockets through to ${pairing.relay}.`;
    return failedCheck(
      "socket",
      `HTTP works, but a WebSocket${route} does not: ${reason}.`,
      remedy,
    );
  } finally {
    socket.terminate();
  }
  if (running && "problem" in running.state) {
    const detail = `A new socket works, but this window's does not: ${running.state.problem}`;
    const remedy = "Reconnect, or reload the window.";
    return { name: "socket", state: "degraded", detail, remedy };
  }
  return okCheck("socket", `A WebSocket works both ways${route}.`);
}

function bridgeCheck(folders: string[], bridges: string[]): Check {
  const name = "bridge";
  if (folders.length === 0) return { name, state: "skipped", detail: "No folder is enabled." };
  if (bridges.length > 0) return okCheck(name, "The relay sees this machine online.");
  const remedy =
    "Open the folder in an editor that has the extension, or run `gravity-relay connect` or `gravity-relay service install`.";
  return failedCheck(name, "Nothing on this machine is connected to the relay.", remedy);
}

function versionsCheck({ version, protocol }: RelayHealth, bridges: string[]): Check {
  const name = "versions";
  const others = bridges.length > 0 ? `, and bridges online here are ${bridges.join(", ")}` : "";
  const detail = oneLine(`The relay is ${version}, this program is ${VERSION}${others}.`);
  const here = [VERSION, ...bridges];
  if (protocol < PROTOCOL || here.some((it) => isOlder(version, it))) {
    const remedy = "Upgrade the relay: run the newest `gravity-relay setup`.";
    return { name, state: protocol < PROTOCOL ? "failed" : "degraded", detail, remedy };
  }
  if (here.some((it) => isOlder(it, version))) {
    const remedy = `Install ${oneLine(version)} here, extension included. Then reload each window, and restart \`connect\`.`;
    return { name, state: "degraded", detail, remedy };
  }
  return okCheck(name, detail);
}
