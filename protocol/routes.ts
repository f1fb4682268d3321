import * as z from "zod";
import { Name, Slug } from "./request.ts";

/** Followed by the code. GET describes the relay; POST spends the code. */
export const PAIR_PATH = "/v1/pair/";
/** A WebSocket, with the machine's token as a bearer and `ConnectQuery` as the query. */
export const CONNECT_PATH = "/v1/connect";
/** Followed by `<project>/<command>/<index>`: a file that goes with a prompt. Needs the token. */
export const FILES_PATH = "/v1/files/";

export const ProjectId = z.string().regex(/^[0-9a-f]{32}$/);
export const ConnectQuery = z.object({ project: ProjectId, name: Name });
export type ConnectQuery = z.infer<typeof ConnectQuery>;

const Named = z.object({ id: z.string(), name: z.string().optional() });
export const PairPreview = z.object({ guild: Named, owners: z.array(Named) });
export type PairPreview = z.infer<typeof PairPreview>;

export const PairRequest = z.object({
  name: Name,
  /** The token that this machine held before, which is then revoked. */
  replaces: z.string().optional(),
});
export const PairReply = z.object({ machine: Slug, token: z.string().min(1) });
export type PairReply = z.infer<typeof PairReply>;

/** The body of every HTTP refusal. */
export const Refusal = z.object({ error: z.string(), message: z.string() });
export type Refusal = z.infer<typeof Refusal>;

/** The `error` for a token that will never work again. */
export const BAD_TOKEN = "bad_token";
