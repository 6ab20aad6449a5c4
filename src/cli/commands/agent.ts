import { type Command, Option } from "commander";
import type { Upstream } from "../../agent/upstream.ts";
import { notEmpty, parseName, wholeNumber } from "../options.ts";

interface Options {
  name: string;
  inCluster?: boolean;
  kubeconfig?: string;
  context?: string;
  healthPort?: number;
}

const ENVIRONMENT = `
It reads WATCHPOST_URL and WATCHPOST_AGENT_TOKEN, and obeys HTTPS_PROXY and NO_PROXY
(on Node 22.21 or later). In a pod, it reaches the API server directly.
"watchpost connect --agent" installs it in a cluster.`;

export function addAgentCommand(program: Command): void {
  program
    .command("agent")
    .description("dial out to Watchpost, and let it read a cluster that it cannot reach")
    .requiredOption("--name <cluster>", "the cluster's name in Watchpost", parseName)
    .addOption(new Option("--in-cluster", "read with this pod's ServiceAccount").conflicts(["kubeconfig", "context"]))
    .option("--kubeconfig <file>", "read with this kubeconfig (default: KUBECONFIG or ~/.kube/config)", notEmpty)
    .option("--context <name>", "its context (default: the current one)", notEmpty)
    .option(
      "--health-port <number>",
      "answer /healthz, and /readyz while connected, on this port",
      wholeNumber(1, 65_535),
    )
    .addHelpText("after", ENVIRONMENT)
    .action(async (options: Options) => {
      const { runAgent, untilTerminated } = await import("../../agent/agent.ts");
      const upstream = await upstreamOf(options);
      await runAgent({ ...options, upstream, environment: process.env, signal: untilTerminated() });
    });
}

/** The modules are loaded here, so that the other commands start without them. */
async function upstreamOf(options: Options): Promise<Upstream> {
  const { inCluster, through } = await import("../../agent/upstream.ts");
  if (options.inCluster) return inCluster(process.env);
  const { connect } = await import("../../node/kubeconfig/connection.ts");
  const { loadKubeconfig } = await import("../../node/kubeconfig/load.ts");
  const { proxyFrom } = await import("../../serve/proxy.ts");
  return through(
    connect(loadKubeconfig({ file: options.kubeconfig, context: options.context }), proxyFrom(process.env)),
  );
}
