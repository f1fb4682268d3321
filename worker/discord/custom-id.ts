import * as z from "zod";
import { Slug } from "../../protocol/request.ts";
import { ProjectId } from "../../protocol/routes.ts";

/** `choose` decides, `explain` first asks for a reason, and `cancel` takes a held decision back. */
const Press = z.object({
  verb: z.enum(["choose", "explain", "cancel"]),
  project: ProjectId,
  request: Slug,
  revision: z.coerce.number().int(),
  choice: z.string(),
});
/** What a card's button or form says: it names the request, and the revision that was on show. */
export type Press = z.infer<typeof Press>;

export const REVOKE_MENU = "revoke";

export function encodePress({ verb, project, request, revision, choice }: Press): string {
  return [verb, project, request, revision, choice].join(":");
}

export function decodePress(customId: string): Press | undefined {
  const [verb, project, request, revision, choice] = customId.split(":");
  return Press.safeParse({ verb, project, request, revision, choice }).data;
}
