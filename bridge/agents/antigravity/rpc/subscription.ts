import type * as z from "zod";
import { MINUTE_MS } from "../../../../protocol/limits.ts";
import { parseJson } from "../../../../protocol/parse.ts";
import { Backoff } from "../../../system/backoff.ts";
import { Timer } from "../../../system/timer.ts";
import { RpcError, type Rpc, type StreamMethod } from "./client.ts";

interface Options<T> {
  rpc: Rpc;
  method: StreamMethod;
  request: object;
  message: z.ZodType<T>;
  onMessage(message: T): void;
  /** The stream became live or stopped being so. Either way, something may have been missed. */
  onChange(): void;
}

/** Keeps one stream open. Its owner polls for as long as it is not `live`. */
export class Subscription<T> {
  live = false;
  private readonly abort = new AbortController();
  private readonly retry = new Timer();
  private readonly backoff = new Backoff(500);

  constructor(private readonly options: Options<T>) {
    void this.open();
  }

  stop(): void {
    this.retry.stop();
    this.abort.abort();
  }

  private async open(): Promise<void> {
    const { rpc, method, request } = this.options;
    if (rpc.missingStreams.has(method)) return;
    const openedAt = Date.now();
    try {
      await rpc.stream(method, request, this.abort.signal, (text) => this.receive(text));
    } catch (error) {
      if (isUnsupported(error)) rpc.missingStreams.add(method);
    }
    if (Date.now() - openedAt > MINUTE_MS) this.backoff.reset();
    this.retry.set(this.backoff.next(MINUTE_MS), () => void this.open());
    this.setLive(false);
  }

  private receive(text: string): void {
    if (this.abort.signal.aborted) return;
    const message = parseJson(this.options.message, text);
    // Throwing ends the stream, and the owner falls back to polling.
    if (!message.ok) throw new Error(message.problem);
    this.options.onMessage(message.value);
    this.setLive(true);
  }

  private setLive(live: boolean): void {
    if (live === this.live || this.abort.signal.aborted) return;
    this.live = live;
    this.options.onChange();
  }
}

export function isUnsupported(error: unknown): boolean {
  if (!(error instanceof RpcError)) return false;
  return error.status === 404 || error.status === 415 || error.status === 501;
}
