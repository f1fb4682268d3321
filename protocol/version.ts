export { version as VERSION } from "../package.json";

/** Raised only for a change that an older relay cannot ignore. New frames and fields need none. */
export const PROTOCOL = 1;
