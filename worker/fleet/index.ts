/** The Worker's bindings, and work that spans every cluster. */
export * from "./env.ts";
export * from "./fleet.ts";
