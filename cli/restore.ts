import { restoreEditorAt, restoreEditors } from "../observer/local.ts";
import { visible } from "../protocol/text.ts";

const NONE =
  "No editor is on record as patched. To restore one anyway, name the folder that holds its product.json.";

/** Works without a running editor, a pairing or the network. */
export async function restoreCommand({ home }: { home: string }, folder?: string): Promise<void> {
  const lines =
    folder === undefined ? await restoreEditors(home) : [await restoreEditorAt(home, folder)];
  console.log(visible(lines.join("\n") || NONE));
}
