import { expect, it } from "vitest";
import { MASK, maskCommand, maskText } from "../../../bridge/masking/index.ts";
import { COMMAND_FORMS, misses, realCommands, TEXT_FORMS } from "./samples/measure.ts";

const commands = realCommands();

it("no character of a generated password shows under a name that suggests a secret, in any form", () => {
  expect(misses(TEXT_FORMS, maskText, 40, 1)).toEqual([]);
  expect(misses(COMMAND_FORMS, maskCommand, 40, 1)).toEqual([]);
});

it("no password that a person made up shows either, in any form", () => {
  const passwords = ["SuperSecretPass", "$uperS3cret99", "Summer#2024!", "p@ssw0rd", "hunter22"];
  // A string with a prefix could be the password itself, so all of it goes.
  const shown = (forms: [string, string][], mask: (text: string) => string) =>
    forms.flatMap(([form, barred]) =>
      passwords
        .filter((password) => !Array.from(barred).some((it) => password.includes(it)))
        .map((password) => mask(form.replace("§", () => password)))
        .filter((text) => text !== form.replace(/b"§"|§/, MASK)),
    );
  expect(shown(TEXT_FORMS, maskText)).toEqual([]);
  expect(shown(COMMAND_FORMS, maskCommand)).toEqual([]);
});

it.skipIf(!commands)("under 1% of a real agent's commands get a mask, in either half", () => {
  for (const half of Object.values(commands!)) {
    const alarms = half.filter((command) => maskCommand(command) !== command);
    expect(alarms.length / half.length).toBeLessThan(0.01);
  }
});
