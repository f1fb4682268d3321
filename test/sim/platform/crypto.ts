// Stands in for `node:crypto`: the same hashes, with chance taken from the seed.
import { between } from "./clock.ts";

export * from "node:crypto";

export const randomBytes = (length: number) =>
  Buffer.from(Array.from({ length }, () => between(0, 255)));
export const randomUUID = () => randomBytes(16).toString("hex");
