import * as z from "zod";

/** A file that a person sent. Its address is signed, and works for about a day. */
export const Attachment = z
  .object({ filename: z.string(), url: z.url({ protocol: /^https?$/ }) })
  .transform(({ filename, url }) => ({ name: filename, url }));
