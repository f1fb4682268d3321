import { pair } from "../bridge/pair.ts";
import { Questions } from "./terminal.ts";

interface Options {
  home: string;
  yes: boolean;
  name: string | undefined;
}

export async function pairCommand(pasted: string, { home, yes, name }: Options): Promise<number> {
  const questions = yes ? undefined : new Questions();
  const confirm = async (question: string, detail: string): Promise<boolean> => {
    console.log(detail);
    return questions ? questions.ask(question) : true;
  };
  try {
    const pairing = await pair(home, pasted, confirm, name);
    if (!pairing) {
      console.error("Not paired. Nothing was changed.");
      return 1;
    }
    console.log(`Paired as ${pairing.name}.`);
    console.log("Next, enable a folder: in the editor, or with `gravity-relay connect <folder>`.");
    return 0;
  } finally {
    questions?.close();
  }
}
