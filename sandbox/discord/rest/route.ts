import type { Payload } from "../body.ts";
import type { World } from "../world.ts";

export interface RouteRequest extends Payload {
  world: World;
  query: Record<string, string>;
  /** A `:name` segment of the route's path. */
  param: (name: string) => string;
}

export interface Route {
  method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  path: string;
  /** The status on success, if not 200. */
  status?: number;
  /** Returns the JSON to answer with, or throws a `Refusal`. */
  handle: (request: RouteRequest) => object | undefined | Promise<object>;
}

/** Ids are numeric, so that a path built from `undefined` matches no route. */
export function matchPath(pattern: string, path: string): Record<string, string> | undefined {
  const source = pattern.replaceAll(/:(\w+)/g, (_, name: string) => {
    if (name === "token") return "(?<token>[^/]+)";
    return name === "response" ? "(?<response>\\d+|@original)" : `(?<${name}>\\d+)`;
  });
  const match = new RegExp(`^${source}$`).exec(path);
  return match ? { ...match.groups } : undefined;
}
