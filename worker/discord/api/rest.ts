import * as z from "zod";
import { MINUTE_MS, SECOND_MS } from "../../../protocol/limits.ts";
import { parseJson } from "../../../protocol/parse.ts";
import { VERSION } from "../../../protocol/version.ts";
import type { Settings } from "../../settings.ts";
import type { Payload } from "./message.ts";

export type Credentials = Pick<Settings, "DISCORD_API_BASE" | "DISCORD_BOT_TOKEN">;

export interface RestCall<T> extends Partial<Payload> {
  method: "GET" | "POST" | "PATCH" | "PUT" | "DELETE";
  path: string;
  reply: z.ZodType<T>;
  /** Waits its turn at the rate gate and is not refused. For a call that completes earlier ones. */
  waitsAtGate?: boolean;
}

export type RestFailure =
  /** With `held`, the relay kept the call back itself, and Discord never saw it. */
  | { kind: "limited"; waitMs: number; global: boolean; held?: true }
  /** Discord said no, so the call had no effect. */
  | { kind: "refused"; status: number; code: number; message: string }
  /** The call may or may not have had its effect. */
  | { kind: "unknown"; message: string };

export type RestResult<T> = ({ kind: "ok"; value: T } | RestFailure) & {
  /** Set when this call emptied its bucket. */
  resetAfterMs?: number;
};

export type Rest = <T>(call: RestCall<T>) => Promise<RestResult<T>>;

export type Send = (
  url: string,
  init: {
    method: RestCall<unknown>["method"];
    headers: Record<string, string>;
    body: string | FormData | undefined;
    signal: AbortSignal;
  },
) => Promise<Response>;

export const ERROR = {
  unknownChannel: 10003,
  unknownMember: 10007,
  unknownMessage: 10008,
  unknownOverwrite: 10009,
  unknownUser: 10013,
  unknownWebhook: 10015,
  missingAccess: 50001,
  notOurMessage: 50005,
  missingPermissions: 50013,
  threadArchived: 50083,
  threadExists: 160004,
  threadLocked: 160005,
} as const;

export const Identified = z.object({ id: z.string().regex(/^\d+$/) });
export const Member = z.object({ roles: z.array(z.string()) });

/** Discord may block a user agent in any other form. It needs a URL, and the project has no site. */
export const USER_AGENT = `DiscordBot (https://gravity-relay.invalid, ${VERSION})`;

/** Long enough for the calls in flight to come back, since any of them may bring a longer wait. */
const MIN_GLOBAL_WAIT_MS = SECOND_MS;

const ErrorBody = z.object({
  code: z.number().default(0),
  message: z.string().default(""),
  retry_after: z.number().optional(),
  global: z.boolean().default(false),
});

/** Makes one call and never retries or throws: only the caller knows what is safe to repeat. */
export function discordRest(
  credentials: Credentials,
  timeoutMs = 10 * SECOND_MS,
  send: Send = (url, init) => fetch(url, init),
): Rest {
  return async (call) => {
    // Not AbortSignal.timeout: its timer would outlive the call and put off hibernation.
    const abort = new AbortController();
    const timer = setTimeout(() => abort.abort(), timeoutMs);
    try {
      const response = await send(credentials.DISCORD_API_BASE + call.path, {
        method: call.method,
        headers: {
          authorization: `Bot ${credentials.DISCORD_BOT_TOKEN}`,
          "user-agent": USER_AGENT,
          ...(call.json && !call.file ? { "content-type": "application/json" } : {}),
        },
        body: bodyOf(call),
        signal: abort.signal,
      });
      const emptied = response.headers.get("x-ratelimit-remaining") === "0";
      return {
        ...classify(call, response, await response.text()),
        resetAfterMs: emptied ? millis(response.headers.get("x-ratelimit-reset-after")) : undefined,
      };
    } catch {
      return { kind: "unknown", message: "Discord did not answer" };
    } finally {
      clearTimeout(timer);
    }
  };
}

export function isBadToken(result: RestResult<unknown>): boolean {
  return result.kind === "refused" && result.status === 401;
}

/** Why a call failed, as a clause for people. */
export function reasonOf(failure: RestFailure): string {
  if (isBadToken(failure)) return "Discord refused the bot token";
  if (failure.kind !== "limited") return failure.message;
  return failure.held
    ? "the relay is holding its calls back, to keep within rate limits"
    : "Discord asked us to wait";
}

export function bodyOf({ json, file }: Partial<Payload>): string | FormData | undefined {
  if (!file) return json && JSON.stringify(json);
  const form = new FormData();
  form.set("payload_json", JSON.stringify(json));
  const blob =
    "bytes" in file
      ? new Blob([file.bytes])
      : new Blob([file.text], { type: "text/plain; charset=utf-8" });
  form.set("files[0]", blob, file.name);
  return form;
}

function classify<T>(
  call: RestCall<T>,
  { status, headers }: Response,
  text: string,
): RestResult<T> {
  if (status < 300) {
    const reply = parseJson(call.reply, status === 204 ? "null" : text);
    if (reply.ok) return { kind: "ok", value: reply.value };
  }
  const error = parseJson(ErrorBody, text).value;
  if (status === 429) {
    const waitMs = millis(error?.retry_after ?? headers.get("retry-after")) ?? MINUTE_MS;
    // Without `retry_after` it is a ban on our address, which covers every route.
    const global = error?.retry_after === undefined || error.global;
    return { kind: "limited", waitMs: Math.max(waitMs, global ? MIN_GLOBAL_WAIT_MS : 0), global };
  }
  if (status >= 400 && status < 500 && error) {
    return { kind: "refused", status, code: error.code, message: error.message };
  }
  return { kind: "unknown", message: `Discord gave an unexpected answer (HTTP ${status})` };
}

function millis(seconds: string | number | null): number | undefined {
  const value = Number(seconds ?? Number.NaN);
  return Number.isFinite(value) && value >= 0 ? Math.ceil(value * 1000) : undefined;
}
