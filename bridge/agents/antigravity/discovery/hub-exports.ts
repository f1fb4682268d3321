import * as z from "zod";
import { Port } from "./ports.ts";
import type { DiscoveredServer, Endpoint, Host, Probe } from "./types.ts";

const HubExports = z.union([
  z.object({ port: Port, csrfToken: z.string().min(1) }),
  z.object({ port: z.undefined().optional() }),
]);

/** This window's own hub, or why it is not there. Undefined only without Google's extension. */
export async function fromExports(
  host: Host,
  probe: Probe,
): Promise<DiscoveredServer | string | undefined> {
  let hub: z.infer<typeof HubExports>;
  try {
    const exported = host.hubExports?.();
    if (typeof exported !== "object" || exported === null) return undefined;
    hub = HubExports.parse(exported);
  } catch {
    // The error is another extension's text, and could quote the token.
    return "The Antigravity extension gave no usable port and token. Reload the window; if that does not help, update Gravity Relay.";
  }
  if (hub.port === undefined) {
    return "Antigravity is starting in this window. If this lasts, reload the window.";
  }
  const endpoint: Endpoint = { scheme: "http", port: hub.port, token: hub.csrfToken };
  if ((await probe(endpoint)) === undefined) {
    return `Antigravity does not answer on port ${hub.port}. If this lasts, reload the window.`;
  }
  return { ...endpoint, era: "C", source: "exports" };
}
