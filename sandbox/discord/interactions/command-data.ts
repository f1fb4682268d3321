import type { CommandOption, Parameter } from "../schemas/commands.ts";
import { length } from "../schemas/common.ts";
import { channelJson, userJson } from "../wire.ts";
import type { World } from "../world.ts";

export type OptionValues = Readonly<Record<string, string | number | boolean>>;

function fits(parameter: Parameter, value: string | number | boolean): boolean {
  const choices = "choices" in parameter ? parameter.choices : undefined;
  if (choices?.length) return choices.some((choice) => choice.value === value);
  switch (parameter.type) {
    case 3: {
      const { min_length: min = 1, max_length: max = 6000 } = parameter;
      return typeof value === "string" && length(value) >= min && length(value) <= max;
    }
    case 4:
    case 10: {
      const { min_value: min = -Infinity, max_value: max = Infinity } = parameter;
      if (typeof value !== "number" || value < min || value > max) return false;
      return parameter.type === 10 || Number.isInteger(value);
    }
    case 5:
      return typeof value === "boolean";
    default:
      return typeof value === "string" && /^\d+$/.test(value);
  }
}

function encode(declared: CommandOption[], words: string[], values: OptionValues): object[] {
  const [word, ...rest] = words;
  if (word !== undefined) {
    const branch = declared.find(({ name }) => name === word);
    if (branch?.type !== 1 && branch?.type !== 2) throw new Error(`No subcommand "${word}"`);
    return [{ type: branch.type, name: word, options: encode(branch.options ?? [], rest, values) }];
  }
  const unknown = Object.keys(values).find((key) => !declared.some(({ name }) => name === key));
  if (unknown !== undefined) throw new Error(`No option "${unknown}"`);
  return declared.flatMap((option) => {
    if (option.type === 1 || option.type === 2) throw new Error("This command needs a subcommand");
    const { type, name } = option;
    const value = values[name];
    if (value === undefined && option.required) throw new Error(`Option "${name}" is required`);
    if (value === undefined) return [];
    if (!fits(option, value)) throw new Error(`Option "${name}" does not accept that value`);
    return [{ type, name, value }];
  });
}

function resolve(world: World, values: OptionValues): object | undefined {
  const given = Object.values(values);
  const users = [world.owner, world.stranger, world.bot].filter(({ id }) => given.includes(id));
  const channels = [...world.channels.values()].filter(({ id }) => given.includes(id));
  if (users.length + channels.length === 0) return undefined;
  return {
    users: Object.fromEntries(users.map((user) => [user.id, userJson(world, user)])),
    channels: Object.fromEntries(channels.map((it) => [it.id, channelJson(world, it)])),
  };
}

/** The `data` of a slash command such as "rules add". Throws where the client would not send it. */
export function commandData(world: World, invocation: string, values: OptionValues): object {
  const [name, ...words] = invocation.replace(/^\//, "").split(" ");
  const command = world.commands.find((it) => it.type === 1 && it.name === name);
  if (!command) throw new Error(`The command /${name} is not registered`);
  const options = encode(command.options ?? [], words, values);
  return {
    id: command.id,
    name,
    type: 1,
    guild_id: world.guildId,
    options: options.length > 0 ? options : undefined,
    resolved: resolve(world, values),
  };
}
