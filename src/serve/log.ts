import { print } from "../cli/output/terminal.ts";

/** One line in the form of the Worker's own. */
export function log(level: "info" | "warn" | "error", message: string, fields: object = {}): void {
  print(JSON.stringify({ time: new Date().toISOString(), level, message, ...fields }));
}
