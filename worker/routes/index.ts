/** HTTP: paths, schemas, tokens and statuses. It holds no logic. */
export { app } from "./app.ts";
export { clusterApp } from "./cluster-app.ts";
export { answerMcp } from "./mcp.ts";
