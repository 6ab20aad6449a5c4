/** The Worker's bindings, its tokens, and work that spans every cluster. */
export * from "./bindings.ts";
export * from "./env.ts";
export * from "./fleet.ts";
export * from "./objects.ts";
export * from "./readiness.ts";
export * from "./token-cache.ts";
export * from "./token-store.ts";
export * from "./tokens.ts";
