import * as z from "zod";

// Zod probes for eval as each schema is built, which the page's policy reports as a violation.
// This has to run before any module that builds one.
z.config({ jitless: true });
