#!/usr/bin/env node
// The installed command. It is CommonJS, since a hook runs at every step of an agent, and must not
// pay for starting the loader of ES modules.
import { pathToFileURL } from "node:url";

if (process.argv[2] === "hook") {
  process.argv.splice(2, 1);
  require("./hook.cjs");
} else {
  void import(new URL("cli.js", pathToFileURL(__filename)).href);
}
