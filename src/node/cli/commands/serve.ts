import { type Command, InvalidArgumentError } from "commander";
import type { ServeOptions } from "../../serve/serve.ts";
import type { CliContext } from "../context.ts";

export function addServeCommand(program: Command, context: CliContext): void {
  program
    .command("serve")
    .description("run Watchpost on this machine, with the WATCHPOST_* settings of the environment")
    .option("--port <number>", "the port to listen on, or 0 for a free one", parsePort, 8787)
    .option("--host <address>", "the address to listen on", "127.0.0.1")
    .option("--data-dir <folder>", "where to keep state", ".watchpost")
    .option("--kubeconfig <file>", "register this kubeconfig's cluster")
    .option("--context <name>", "register this context's cluster, from --kubeconfig, KUBECONFIG or ~/.kube/config")
    .option("--name <cluster>", "the name to register it under (default: from the context's name)", parseName)
    .action(async (options: ServeOptions) => {
      // Loaded here, so that the other commands start without miniflare.
      const { serve } = await import("../../serve/serve.ts");
      await serve(await context.loadWorker(), options);
    });
}

function parsePort(value: string): number {
  if (!/^\d+$/.test(value) || Number(value) > 65_535) throw new InvalidArgumentError("Give a number from 0 to 65535.");
  return Number(value);
}

function parseName(value: string): string {
  if (/^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/.test(value)) return value;
  throw new InvalidArgumentError("Use up to 63 lower-case letters, digits and inner hyphens.");
}
