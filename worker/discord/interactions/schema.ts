import * as z from "zod";
import { LIMITS } from "../../../protocol/limits.ts";
import type { Env } from "../../env.ts";
import type { Settings } from "../../settings.ts";

export const TYPE = { ping: 1, command: 2, component: 3, form: 5 } as const;

const Envelope = z.object({
  id: z.string().regex(/^\d{1,21}$/),
  application_id: z.string(),
  guild_id: z.string().optional(),
  member: z.object({ user: z.object({ id: z.string() }) }).optional(),
  app_permissions: z.string().regex(/^\d+$/).optional(),
});

// Discord counts code points, and each may take two units here.
const TextInput = z.object({ value: z.string().max(2 * LIMITS.reasonChars) });

export const Interaction = z.discriminatedUnion("type", [
  z.object({ type: z.literal(TYPE.ping) }),
  Envelope.extend({ type: z.literal(TYPE.command), data: z.object({ name: z.string() }) }),
  Envelope.extend({
    type: z.literal(TYPE.component),
    data: z.object({ custom_id: z.string(), values: z.array(z.string()).optional() }),
  }),
  Envelope.extend({
    type: z.literal(TYPE.form),
    data: z.object({
      custom_id: z.string(),
      components: z.array(z.object({ component: TextInput.optional() })),
    }),
  }),
]);
/** An interaction that a person made. */
export type Act = Exclude<z.infer<typeof Interaction>, { type: typeof TYPE.ping }>;

export interface Context {
  env: Env;
  settings: Settings;
  /** The relay's own address, as Discord reached it. */
  origin: string;
}
