import { Farewells } from "../bridge/farewells.ts";
import { Folders, realFolder } from "../bridge/state/folders.ts";
import { readPairing } from "../bridge/state/pairing.ts";
import { TIMING } from "../bridge/timing.ts";

const PATIENCE_MS = 3000;

export async function disableCommand(home: string, given: string | undefined): Promise<number> {
  const folder = realFolder(given ?? ".");
  const folders = new Folders(home);
  if (!folders.isEnabled(folder)) {
    // Perhaps a slip, and the folder that was meant is still on.
    const enabled = folders.enabled();
    console.log(`${folder} is not enabled.`);
    if (enabled.length > 0) console.log(`Enabled folders:\n${enabled.join("\n")}`);
    return 0;
  }
  folders.set(folder, false);
  console.log(`Disabled ${folder}. Nothing from it is sent any more.`);
  if (!(await tellRelay(home, folders))) {
    console.log(
      "The relay did not answer. Its open cards are withdrawn when a bridge next connects.",
    );
  }
  return 0;
}

async function tellRelay(home: string, folders: Folders): Promise<boolean> {
  const pairing = readPairing(home);
  if (!pairing) return true;
  return new Promise((resolve) => {
    const onTold = (): void => {
      if (!farewells.pending) resolve(true);
    };
    const farewells = new Farewells({ home, pairing, folders, timing: TIMING, onTold });
    farewells.send([]);
    onTold();
    setTimeout(() => resolve(false), PATIENCE_MS);
  });
}
