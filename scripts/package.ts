import { resolve } from "node:path";
import { createVSIX } from "@vscode/vsce";

await createVSIX({
  cwd: resolve("dist/extension"),
  packagePath: resolve(process.argv[2] ?? "dist/gravity-relay.vsix"),
  dependencies: false,
  allowMissingRepository: true,
});
