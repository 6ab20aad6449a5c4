import type { Api } from "../api/index.ts";
import { getTool } from "./get.ts";
import { historyTool, relatedTool, whyTool } from "./history.ts";
import { alertsTool, statusTool } from "./status.ts";
import { diffTool, manifestsTool } from "./survey.ts";
import type { Tool } from "./tool.ts";

/** Each tool is a client of the HTTP API, so it sees just what its token may. */
export function toolsOf(api: Api): Tool[] {
  const all = [statusTool, getTool, historyTool, whyTool, relatedTool, diffTool, alertsTool, manifestsTool];
  return all.map((make) => make(api));
}
