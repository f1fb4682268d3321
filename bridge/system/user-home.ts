import { userInfo } from "node:os";
import { dirname, isAbsolute, resolve } from "node:path";
import { orUndefined } from "../../protocol/parse.ts";

/** The user's home folder. Blank counts as unset, so that no path ever starts at the root. */
export function resolveHome(
  env: NodeJS.ProcessEnv = process.env,
  system: () => string = systemHome,
): string {
  const given = [env.HOME_DIR, env.HOME].find((value) => value?.trim());
  const home = (given ?? system()).trim();
  const remedy = "Set HOME, or HOME_DIR, to your home folder.";
  if (home === "") throw new Error(`The home folder is unknown. ${remedy}`);
  // A relative path would name another folder in each process that reads it.
  if (!isAbsolute(home)) throw new Error(`The home folder "${home}" is not a full path. ${remedy}`);
  const path = resolve(home);
  if (dirname(path) === path) throw new Error(`The home folder is the root, ${path}. ${remedy}`);
  return path;
}

/** Not `homedir()`, which hands back a blank HOME as it is. */
function systemHome(): string {
  const profile = process.platform === "win32" && process.env.USERPROFILE?.trim();
  return profile || (orUndefined(() => userInfo().homedir) ?? "");
}
