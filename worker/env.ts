import type { Directory } from "./directory/object.ts";
import type { Project } from "./project/object.ts";
import type { Reader } from "./reader/object.ts";

/** The settings arrive here too, and are read only through `readSettings`. */
export interface Env {
  PROJECT: DurableObjectNamespace<Project>;
  READER: DurableObjectNamespace<Reader>;
  DIRECTORY: DurableObjectNamespace<Directory>;
}
