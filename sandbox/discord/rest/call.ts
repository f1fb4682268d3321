/** One REST call, as logged. */
export interface Call {
  method: string;
  /** Below `/api/v10`, without the query. */
  path: string;
  /** The matching pattern, such as `/channels/:channel/messages`, or the path if there is none. */
  route: string;
  query: Record<string, string>;
  /** The JSON body, or a multipart body's `payload_json`. */
  body: unknown;
  /** Names of the uploaded files. */
  files: string[];
  /** On the stand-in's clock, in milliseconds. */
  time: number;
  /** Absent while the call is stalled, and if it was hung up on before it took effect. */
  status?: number;
  /** Discord's error code. */
  code?: number;
  /** The kind of injected fault that it met. */
  fault?: string;
}

export interface Reply {
  status: number;
  headers: Record<string, string>;
  body: string;
  code?: number | undefined;
}

export function jsonReply(status: number, body: object | undefined, code?: number): Reply {
  if (body === undefined) return { status, headers: {}, body: "" };
  const headers = { "content-type": "application/json" };
  return { status, headers, body: JSON.stringify(body), code };
}
