import http, { type IncomingMessage } from "node:http";
import https from "node:https";
import * as z from "zod";
import { messageOf, parseJson } from "../../../../protocol/parse.ts";
import { hasCode } from "../../../system/files.ts";
import { readBody } from "../../../system/http.ts";
import type { Endpoint, Probe } from "../discovery/index.ts";
import { envelope, EnvelopeReader } from "./envelope.ts";
import { WorkspaceInfos } from "./schemas.ts";

// The server's token can also run commands, so the client allows only these methods.
type ReadMethod =
  | "GetWorkspaceInfos"
  | "GetAllCascadeTrajectories"
  | "GetCascadeTrajectorySteps"
  | "GetUserStatus";
export type WriteMethod =
  | "HandleCascadeUserInteraction"
  | "SendUserCascadeMessage"
  | "StartCascade"
  | "CancelCascadeInvocation"
  | "ForceStopCascadeTree";
export type StreamMethod = "JetboxSubscribeToSummaries" | "StreamAgentStateUpdates";

const SERVICE = "/exa.language_server_pb.LanguageServerService/";
const MAX_REPLY_BYTES = 64 * 1024 * 1024;
const ErrorBody = z.object({ code: z.string().optional(), message: z.string().default("") });
const StreamEnd = z.object({ error: ErrorBody.optional() });

export class RpcError extends Error {
  /** `status` is HTTP's. It is "unsent" if nothing listened, and "silent" if no answer came. */
  constructor(
    readonly status: number | "unsent" | "silent",
    message: string,
  ) {
    super(message);
  }
}

/** Calls one language server, on this machine's loopback. */
export class Rpc {
  /** The streams that this server has turned out not to have, which are not tried again. */
  readonly missingStreams = new Set<StreamMethod>();
  private readonly agent: http.Agent;

  constructor(
    private readonly endpoint: Endpoint,
    private readonly timeoutMs: number,
  ) {
    // The certificate is self-signed. An agent of our own also bypasses the editor's proxy.
    this.agent =
      endpoint.scheme === "https"
        ? new https.Agent({ keepAlive: true, rejectUnauthorized: false })
        : new http.Agent({ keepAlive: true });
  }

  async read<T>(method: ReadMethod, body: object, reply: z.ZodType<T>): Promise<T> {
    const parsed = parseJson(reply, await this.call(method, body, true));
    if (!parsed.ok) throw new RpcError(200, `${method} gave an unknown shape (${parsed.problem})`);
    return parsed.value;
  }

  /** Never repeated: a call that got no answer may still have had its effect. */
  write(method: WriteMethod, body: object): Promise<string> {
    return this.call(method, body, false);
  }

  /** Resolves when the stream ends. `signal` ends it early. */
  async stream(
    method: StreamMethod,
    body: object,
    signal: AbortSignal,
    onMessage: (text: string) => void,
  ): Promise<void> {
    const type = "application/connect+json";
    const response = await this.post(method, type, envelope(body), signal, false);
    if (response.statusCode !== 200) throw await failureOf(response);
    const reader = new EnvelopeReader(MAX_REPLY_BYTES);
    for await (const chunk of response) {
      if (!Buffer.isBuffer(chunk)) continue;
      for (const { last, text } of reader.push(chunk)) {
        if (last) return throwIfFailed(text);
        onMessage(text);
      }
    }
  }

  close(): void {
    this.agent.destroy();
  }

  private async call(
    method: ReadMethod | WriteMethod,
    body: object,
    repeatable: boolean,
  ): Promise<string> {
    const abort = new AbortController();
    const timer = setTimeout(() => abort.abort(), this.timeoutMs);
    try {
      const bytes = Buffer.from(JSON.stringify(body));
      const response = await this.post(method, "application/json", bytes, abort.signal, repeatable);
      if (response.statusCode !== 200) throw await failureOf(response);
      return await readBody(response, MAX_REPLY_BYTES);
    } catch (error) {
      if (error instanceof RpcError) throw error;
      if (hasCode(error, "ECONNREFUSED")) throw new RpcError("unsent", "it is not listening");
      const reason = abort.signal.aborted ? `${method} timed out` : messageOf(error);
      throw new RpcError("silent", reason);
    } finally {
      clearTimeout(timer);
    }
  }

  private post(
    method: ReadMethod | WriteMethod | StreamMethod,
    type: string,
    body: Buffer,
    signal: AbortSignal,
    repeatable: boolean,
  ): Promise<IncomingMessage> {
    const { scheme, port, token } = this.endpoint;
    const headers = {
      "content-type": type,
      "connect-protocol-version": "1",
      "x-codeium-csrf-token": token,
    };
    const target = { host: "127.0.0.1", port, path: SERVICE + method, method: "POST" };
    return new Promise((resolve, reject) => {
      const options = { ...target, headers, signal, agent: this.agent };
      const request = (scheme === "https" ? https : http).request(options, resolve);
      request.on("error", (error) => {
        // The server may close a kept-alive connection just as it is reused, so a read tries again.
        if (repeatable && request.reusedSocket && hasCode(error, "ECONNRESET")) {
          resolve(this.post(method, type, body, signal, false));
        } else reject(error);
      });
      request.end(body);
    });
  }
}

export function probeWithin(timeoutMs: number): Probe {
  return async (endpoint) => {
    const rpc = new Rpc(endpoint, timeoutMs);
    const reply = await rpc.read("GetWorkspaceInfos", {}, WorkspaceInfos).catch(() => undefined);
    rpc.close();
    return reply?.workspaceInfos.map(({ workspaceUri }) => workspaceUri);
  };
}

async function failureOf(response: IncomingMessage): Promise<RpcError> {
  const status = response.statusCode ?? 0;
  const body = parseJson(ErrorBody, await readBody(response, 64 * 1024).catch(() => ""));
  return new RpcError(status, body.value?.message || `HTTP ${status}`);
}

function throwIfFailed(text: string): void {
  const error = parseJson(StreamEnd, text).value?.error;
  if (error) throw new RpcError(error.code === "unimplemented" ? 501 : 500, error.message);
}
