import * as z from "zod";
import { permissionBits, snowflake, text } from "./common.ts";

const name = text(1, 100).regex(/\S/, "Must not be blank");
const archiveMinutes = z.literal([60, 1440, 4320, 10080]).optional();
const slowMode = z.int().min(0).max(21600).optional();

const overwrite = z.strictObject({
  id: snowflake,
  type: z.literal([0, 1]),
  allow: permissionBits.default("0"),
  deny: permissionBits.default("0"),
});

export type Overwrite = z.output<typeof overwrite>;

export const overwriteEdit = overwrite.omit({ id: true });

export const channelCreate = z.strictObject({
  name,
  type: z.literal(0).optional(),
  topic: text(0, 1024).nullish(),
  permission_overwrites: z.array(overwrite).max(100).optional(),
  parent_id: z.null().optional(),
  position: z.int().min(0).optional(),
  nsfw: z.boolean().optional(),
  rate_limit_per_user: slowMode,
  default_auto_archive_duration: archiveMinutes,
});

export const channelEdit = channelCreate.partial();

export const threadCreate = z.strictObject({
  name,
  auto_archive_duration: archiveMinutes,
  rate_limit_per_user: slowMode,
});

export const threadEdit = threadCreate
  .extend({ archived: z.boolean(), locked: z.boolean() })
  .partial();

export const historyQuery = z
  .strictObject({
    after: snowflake.optional(),
    before: snowflake.optional(),
    limit: z.coerce.number().int().min(1).max(100).default(50),
  })
  .refine(({ after, before }) => !(after && before), "Give after or before, not both");
