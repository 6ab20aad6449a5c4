/** The client of Watchpost's HTTP API, for the command, `serve` and the dashboard. It uses only Web APIs. */
export * from "./client.ts";
export * from "./error.ts";
export * from "./pages.ts";
export * from "./past.ts";
export * from "./paths.ts";
export * from "./stream.ts";
export type * from "./types.ts";
export * from "./watches.ts";
