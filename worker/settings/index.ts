/** Each setting and each status is declared once, in a schema that gives its type, default, limit and description. */
export * from "./addresses.ts";
export * from "./alert.ts";
export * from "./cluster.ts";
export * from "./fields.ts";
export * from "./grant.ts";
export * from "./plain-message.ts";
export * from "./questions.ts";
export * from "./secrets.ts";
export * from "./silence.ts";
export * from "./status.ts";
export * from "./token.ts";
export * from "./views.ts";
export * from "./watch.ts";
export * from "./webhook.ts";
