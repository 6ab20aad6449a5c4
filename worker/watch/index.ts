/** Follows the API server, and writes what changes to the log. */
export { redactText } from "./shape/redact.ts";
export type { Watch } from "./watch.ts";
export { checkWatch, type Followed, Watches } from "./watches.ts";
