import * as z from "zod";

export const Port = z.int().min(1).max(65_535);

/** Drops what is absent or unusable; flags and daemon files write 0 for "no fixed port". */
export function validPorts(values: (string | number | undefined)[]): number[] {
  return [...new Set(values.flatMap((value) => Port.safeParse(Number(value)).data ?? []))];
}
