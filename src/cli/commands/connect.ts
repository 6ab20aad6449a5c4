import { type Command, Option } from "commander";
import type { ConnectOptions } from "../connect/connect.ts";
import type { CliContext } from "../context.ts";
import {
  listOf,
  notEmpty,
  outputOption,
  parseName,
  presetOption,
  slackOption,
  timeoutOption,
  wholeNumber,
} from "../options.ts";

const EXAMPLES = `
Examples:
  watchpost connect prod --agent --slack "$SLACK_URL"
  watchpost connect prod -r pods,deployments --server https://kubernetes.default.svc --binding CLUSTER_API
  watchpost connect prod -r pods -n shop --dry-run
  watchpost connect prod --add -r widgets.example.com
  watchpost connect prod -r '*'`;

export function addConnectCommand(program: Command, context: CliContext): void {
  program
    .command("connect")
    .description("give Watchpost a read-only ServiceAccount in a cluster, and start watching")
    .argument("[cluster]", "the name to register it under (default: from the context's name)", parseName)
    .option(
      "-r, --resources <names>",
      "what to watch, as kubectl names it: pods,deployments; or '*' or '*.GROUP' (default: the preset)",
      listOf(),
    )
    .addOption(presetOption("with --resources, add this preset too"))
    .addOption(slackOption())
    .option("--add", "keep the rights that the account has, and add these")
    .option("-y, --yes", "on a terminal, do not ask before rights are taken from other watches")
    .option("-n, --namespaces <names>", "only these namespaces, with a Role in each (default: all)", listOf(parseName))
    .addOption(
      new Option("--namespace-selector <labels>", "only the namespaces with these labels, by cluster-wide rights")
        .argParser(notEmpty)
        .conflicts("namespaces"),
    )
    .option("--kubeconfig <file>", "an administrator's kubeconfig (default: KUBECONFIG or ~/.kube/config)", notEmpty)
    .option("--context <name>", "its context (default: the current one)", notEmpty)
    .addOption(
      new Option("--agent", "install an agent that dials out, for a cluster that Watchpost cannot reach").conflicts([
        "server",
        "binding",
        "header",
        "tokenHours",
      ]),
    )
    .addOption(agentOption("--agent-url <url>", "Watchpost's URL as the agent reaches it (default: WATCHPOST_URL)"))
    .addOption(agentOption("--agent-proxy <url>", "the agent's HTTPS_PROXY"))
    .addOption(
      agentOption("--agent-ca <file>", "a certificate authority for the agent to trust, for Watchpost or the proxy"),
    )
    .addOption(agentOption("--agent-image <image>", "the Node 24 image to run it on (default: the stock one)"))
    .option("--server <url>", "the API server's URL as Watchpost reaches it (default: the kubeconfig's)", notEmpty)
    .option("--binding <name>", "the Worker's VPC, mTLS or service binding to reach it through", notEmpty)
    .option("-H, --header <header>", 'a header for each request, as "Name: value"; repeatable', parseHeader)
    .option("--location-hint <region>", "on Cloudflare, where to place a new cluster's object, such as weur", notEmpty)
    .option(
      "--account-namespace <name>",
      "where to put the ServiceAccount; two Watchposts that use one cluster name need one each",
      parseName,
      "watchpost",
    )
    .option("--token-hours <number>", "each token's life; it is renewed half-way", wholeNumber(1, 8760), 168)
    .option("--dry-run", "print the manifests, and change nothing")
    .addOption(timeoutOption())
    .addOption(outputOption())
    .addHelpText("after", EXAMPLES)
    .action(async (name: string | undefined, options: ConnectOptions) => {
      // Loaded here, so that the other commands start without client-node.
      const { connectCluster } = await import("../connect/connect.ts");
      await connectCluster(name, options, context);
    });
}

/** A later run keeps what an earlier one was given. */
function agentOption(flags: string, description: string): Option {
  return new Option(flags, description)
    .argParser(notEmpty)
    .implies({ agent: true })
    .conflicts(["server", "binding", "header"]);
}

function parseHeader(header: string, earlier: Record<string, string> = {}): Record<string, string> {
  const [, name, value] = /^\s*([^:=\s]+)\s*[:=]\s*(\S.*)$/s.exec(header) ?? [];
  // Not commander's own error, which would quote a credential.
  if (!name || !value) throw new Error('--header takes "Name: value", and the value cannot be empty.');
  return { ...earlier, [name]: value };
}
