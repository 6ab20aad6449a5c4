import type { Logger } from "./platform.ts";

/** One JSON object to a line, so that text from a cluster cannot forge another. */
export const log: Logger = (level, message, fields) => {
  console[level](JSON.stringify({ time: new Date().toISOString(), level, message, ...fields }));
};
