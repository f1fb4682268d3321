// What a recording and the test that opens it must agree on.
import { join } from "node:path";

export const ARCHIVE = join(import.meta.dirname, "archive.js");
export const FOLDER = "/srv/shop";
export const SETTINGS = {
  RELAY_SECRET: "the secret of the recorded formats",
  TYPED_MESSAGES: "on",
};
