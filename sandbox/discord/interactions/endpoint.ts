import { generateKeyPairSync, randomBytes, sign } from "node:crypto";
import * as z from "zod";
import { userJson } from "../wire.ts";
import type { World } from "../world.ts";

export interface SignedRequest {
  body: string;
  timestamp: string;
  signature: string;
}

export interface Answer {
  status: number;
  contentType: string;
  bytes: Buffer;
}

export interface PostOptions {
  /** Unix seconds. A made-up one is still signed correctly, unless `signature` is given too. */
  timestamp?: string | number;
  signature?: string;
}

export class Signer {
  readonly #keys = generateKeyPairSync("ed25519");
  /** The raw key is the tail of its DER form. */
  readonly publicKey = this.#keys.publicKey
    .export({ type: "spki", format: "der" })
    .subarray(-32)
    .toString("hex");

  sign(payload: unknown, nowMs: number, options: PostOptions = {}): SignedRequest {
    const body = typeof payload === "string" ? payload : JSON.stringify(payload);
    const timestamp = String(options.timestamp ?? Math.floor(nowMs / 1000));
    const genuine = sign(null, Buffer.from(timestamp + body), this.#keys.privateKey);
    return { body, timestamp, signature: options.signature ?? genuine.toString("hex") };
  }
}

export async function send(url: string, request: SignedRequest, waitMs: number): Promise<Answer> {
  const response = await fetch(url, {
    method: "POST",
    headers: {
      "content-type": "application/json",
      "user-agent": "Discord-Interactions/1.0 (+https://discord.com)",
      "x-signature-ed25519": request.signature,
      "x-signature-timestamp": request.timestamp,
      // A pooled socket could belong to an endpoint that has since been restarted.
      connection: "close",
    },
    body: request.body,
    redirect: "manual",
    signal: AbortSignal.timeout(waitMs),
  });
  return {
    status: response.status,
    contentType: response.headers.get("content-type") ?? "",
    bytes: Buffer.from(await response.arrayBuffer()),
  };
}

export function envelope(world: World): { id: string; token: string } & Record<string, unknown> {
  const token = randomBytes(48).toString("base64url");
  return { id: world.nextId(), token, application_id: world.applicationId, version: 1 };
}

function isPong({ status, contentType, bytes }: Answer): boolean {
  if (status !== 200 || !contentType.startsWith("application/json")) return false;
  try {
    return z.object({ type: z.literal(1) }).safeParse(JSON.parse(bytes.toString())).success;
  } catch {
    return false;
  }
}

/** Rejects unless the endpoint answers a PING, and refuses one that another key signed. */
export async function verifyEndpoint(
  world: World,
  signer: Signer,
  url: string,
  waitMs: number,
): Promise<void> {
  const ping = (by: Signer): Promise<Answer> => {
    const payload = { ...envelope(world), type: 1, user: userJson(world, world.owner) };
    return send(url, by.sign(payload, world.now()), waitMs);
  };
  const genuine = await ping(signer);
  if (!isPong(genuine)) {
    const got = `${genuine.status} ${genuine.bytes.toString().slice(0, 200)}`;
    throw new Error(`The endpoint answered a PING with ${got}, not with a JSON PONG`);
  }
  const forged = await ping(new Signer());
  if (forged.status !== 401) {
    throw new Error(`The endpoint answered a wrong signature with ${forged.status}, not 401`);
  }
}
