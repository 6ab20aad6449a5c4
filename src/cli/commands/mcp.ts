import type { Command } from "commander";
import { openApi } from "../api/endpoint.ts";

export function addMcpCommand(program: Command): void {
  program
    .command("mcp")
    .description("serve read-only tools to an AI assistant, on standard input and output")
    .action(async () => {
      const api = openApi();
      // No other command should wait for the SDK to load.
      const [{ serveStdio }, { createServer }, { toolsOf }] = await Promise.all([
        import("@modelcontextprotocol/server/stdio"),
        import("../../mcp/server.ts"),
        import("../../mcp/tools.ts"),
      ]);
      serveStdio(() => createServer(toolsOf(api)));
    });
}
