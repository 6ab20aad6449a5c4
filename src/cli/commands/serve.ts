import { type Command, Option } from "commander";
import { DEFAULTS } from "../../serve/defaults.ts";
import type { ServeOptions } from "../../serve/serve.ts";
import type { CliContext } from "../context.ts";
import { notEmpty, parseName, presetOption, slackOption, wholeNumber } from "../options.ts";

const DETAILS = `
It reads no kubeconfig unless you give --kubeconfig or --context. After a 401 it
reads the credentials again, so a new login needs no restart.

It obeys HTTPS_PROXY, HTTP_PROXY and NO_PROXY as kubectl does, for clusters and
webhooks. A kubeconfig's proxy-url comes first.

--in-cluster follows the pod's token as it rotates. If the token and ca.crt are
not in the usual folder, name theirs in WATCHPOST_SERVICE_ACCOUNT_DIR.

Only one process can use a data folder at a time. On SIGTERM it waits up to 3 s
for the deliveries in flight, and then exits.`;

export function addServeCommand(program: Command, context: CliContext): void {
  program
    .command("serve")
    .description("run Watchpost on this machine, with the WATCHPOST_* settings of the environment")
    .option("--port <number>", "the port to listen on, or 0 for a free one", wholeNumber(0, 65_535), DEFAULTS.port)
    .option("--host <address>", "the address to listen on", notEmpty, DEFAULTS.host)
    .option("--data-dir <folder>", "where to keep state", notEmpty, DEFAULTS.dataDir)
    .option("--kubeconfig <file>", "register this kubeconfig's cluster", notEmpty)
    .option(
      "--context <names>",
      "register these contexts' clusters, from --kubeconfig, KUBECONFIG or ~/.kube/config",
      contextsOf,
    )
    .addOption(
      new Option("--in-cluster", "register the cluster of this pod's ServiceAccount").conflicts([
        "kubeconfig",
        "context",
      ]),
    )
    .option(
      "--name <cluster>",
      "the name to register it under (default: from the context, or from --config)",
      parseName,
    )
    .addOption(presetOption("record each of those clusters, and add the built-in alerts").conflicts("prune"))
    .addOption(slackOption().conflicts("prune"))
    .option("--config <file>", "apply this file at the start, and whenever it changes", notEmpty)
    .option("--prune", "with --config, delete what is missing from each section of the file")
    .option("--allow-private-urls", "allow http and private addresses, such as a receiver on this machine")
    .addHelpText("after", DETAILS)
    .action(async (options: ServeOptions) => {
      // Loaded here, so that the other commands start without miniflare.
      const { serve } = await import("../../serve/serve.ts");
      await serve(await context.loadWorker(), options);
    });
}

/** A context's name may hold spaces. */
function contextsOf(value: string, earlier: string[] = []): string[] {
  return [...new Set([...earlier, ...value.split(",").map((name) => notEmpty(name).trim())])];
}
