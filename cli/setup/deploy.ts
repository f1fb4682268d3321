import type { Given } from "./inputs.ts";
import type { Screen } from "./screen.ts";
import { NoSubdomain, type Wrangler } from "./wrangler.ts";

/** Leaves `wrangler` with a login and an account. */
export async function logIn(screen: Screen, wrangler: Wrangler, given: Given): Promise<void> {
  // A token for one account may lack the right to say whose it is.
  if (wrangler.account && given.CLOUDFLARE_API_TOKEN) return;
  const read = (): ReturnType<Wrangler["accounts"]> =>
    screen.step(
      "Looking for a Cloudflare login",
      () => wrangler.accounts(),
      (found) => (found ? "Logged in to Cloudflare" : "Not logged in to Cloudflare"),
    );
  let accounts = await read();
  if (!accounts && screen.interactive) {
    await wrangler.login();
    accounts = await read();
  }
  if (!accounts) {
    throw new Error("Run setup in a terminal to log in, or set CLOUDFLARE_API_TOKEN.");
  }
  if (wrangler.account) return;
  if (accounts.length === 0) throw new Error("That login lists no account. Pass --account.");
  wrangler.account = (await screen.pick("Which Cloudflare account?", accounts, "--account")).id;
}

/** Gives the relay's address. */
export async function deploy(screen: Screen, wrangler: Wrangler, given: Given): Promise<string> {
  const deployed = await screen
    .step(
      "Deploying the relay",
      () => wrangler.deploy(),
      (url) => `Deployed ${url ?? wrangler.worker}`,
    )
    .catch((error: unknown) => {
      if (!(error instanceof NoSubdomain && screen.interactive)) throw error;
      screen.say("This account needs a name under workers.dev first. Wrangler will ask for one.");
      return wrangler.deploy({ terminal: true });
    });
  const url = given["--url"] ?? deployed;
  if (url === undefined) throw new Error("The Worker is not on workers.dev. Pass --url.");
  return url;
}
