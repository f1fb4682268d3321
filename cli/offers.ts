import type { Confirm } from "../bridge/index.ts";
import { messageOf } from "../protocol/parse.ts";
import { offerExtension } from "./extension.ts";
import { offerHooks } from "./hooks.ts";
import { offerService } from "./service.ts";
import type { CliOptions } from "./usage.ts";

/** The flags that `setup` and `pair` share. */
export interface PairOptions extends CliOptions {
  name?: string;
  editor?: string;
  /** False with `--no-extension`. */
  extension: boolean;
}

export interface OfferContext extends PairOptions {
  /** With `--yes`, it agrees without asking. */
  confirm: Confirm;
  say: (line: string) => void;
}

/** Offers a newly paired machine the extension, hooks and service. A failure is only shown. */
export async function makeOffers(context: OfferContext): Promise<void> {
  for (const offer of [offerExtension, offerHooks, offerService]) {
    await offer(context).catch((error: unknown) => context.say(messageOf(error)));
  }
}
