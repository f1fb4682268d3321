import type { Directory } from "./directory/object.ts";
import type { Project } from "./project/object.ts";

/** The settings arrive here too, and are read only through `readSettings`. */
export interface Env {
  PROJECT: DurableObjectNamespace<Project>;
  DIRECTORY: DurableObjectNamespace<Directory>;
}
