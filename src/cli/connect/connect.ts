import { table } from "../../answers/table.ts";
import { yamlLines } from "../../answers/yaml.ts";
import type { KnownCluster, Watch } from "../../api/index.ts";
import { createClient } from "../../kube/client.ts";
import { hasReason } from "../../kube/errors.ts";
import { equal } from "../../kube/json.ts";
import { isMember } from "../../kube/sets.ts";
import { connect } from "../../node/kubeconfig/connection.ts";
import { loadKubeconfig } from "../../node/kubeconfig/load.ts";
import { addPreset, checkSlack, describeSetUp, type PresetOptions } from "../../preset/add.ts";
import { toDnsLabel } from "../../serve/local-cluster.ts";
import { type Overview, overview } from "../api/clusters.ts";
import { openApi } from "../api/endpoint.ts";
import { awaitSync, syncFailures } from "../api/sync.ts";
import { watchRow } from "../commands/status.ts";
import type { CliContext } from "../context.ts";
import { useAgent } from "../doctor/kubernetes.ts";
import type { OutputOptions } from "../options.ts";
import { confirm } from "../output/confirm.ts";
import { Failure, note, print, printJson } from "../output/terminal.ts";
import {
  type AgentOptions,
  agentSettings,
  awaitAgent,
  NOT_INSTALLED,
  objectionToNewToken,
  readInstalled,
  withoutSecret,
} from "./agent.ts";
import { agentManifests, agentObjects } from "./agent-manifests.ts";
import {
  apply,
  createToken,
  hasRights,
  install,
  labelOf,
  remove,
  requireNamespace,
  untilGranted,
  withEarlierRights,
} from "./install.ts";
import { type Manifest, manifestsFor } from "./manifests.ts";
import { checkWrites, clusterWrite, type Reach, type Route, watchWrites } from "./registration.ts";
import { isGranted, resolveWanted } from "./wanted.ts";

export interface ConnectOptions extends OutputOptions, Route, Reach, PresetOptions, AgentOptions {
  resources?: string[];
  kubeconfig?: string;
  context?: string;
  accountNamespace: string;
  tokenHours: number;
  add?: boolean;
  yes?: boolean;
  dryRun?: boolean;
  timeout: number;
}

const CUT_OFF = ["Unreachable", "TlsError", "Timeout", "BadResponse"];

/** `watchpost connect`. All that can be checked is, before the first write to the cluster or to Watchpost. */
export async function connectCluster(
  chosenName: string | undefined,
  options: ConnectOptions,
  context: CliContext,
): Promise<void> {
  const { namespaces, output, slack, resources = [] } = options;
  const config = loadKubeconfig({ file: options.kubeconfig, context: options.context });
  const connection = connect(config);
  const client = createClient(connection);
  const name = chosenName ?? toDnsLabel(config.getCurrentContext());
  const account = { namespace: options.accountNamespace, name: `watchpost-${name}` };
  const api = options.dryRun ? undefined : openApi();
  const view = api && (await api.clusters()).find((cluster) => cluster.name === name);
  const present = view && (await overview(api, view));
  const isKept = isNarrowRepeat(options, present) && (await hasRights(client, account).catch(needsAdministrator));
  const { preset = options.resources || isKept ? undefined : "recommended", add = isKept } = options;
  const { wanted, rights } = await resolveWanted(client, { ...options, resources, preset }, present?.watches);
  // A cluster keeps its agent, unless it is given another route.
  const hasAgent = Boolean(options.agent || (present?.agent && !options.server && !options.binding));
  const asked = manifestsFor({ ...account, isOfAgent: hasAgent }, rights, namespaces);
  const manifests = add ? await withEarlierRights(client, account, asked).catch(needsAdministrator) : asked;
  const absent = wanted.flatMap(({ resource, isAbsent }) => (isAbsent ? resource : []));
  note(
    absent.map(
      (resource) =>
        `warning: the cluster has no ${resource} yet. Its watch starts once a CRD of that name is installed.`,
    ),
  );
  const installed = api && hasAgent ? await readInstalled(client, account).catch(needsAdministrator) : NOT_INSTALLED;
  const agent = hasAgent ? await agentSettings(name, await context.loadAgent(), options, installed) : undefined;
  if (!api) return printManifests([...manifests, ...(agent ? withoutSecret(account, agent) : [])], output);

  const uid = await requireNamespace(client, "kube-system").catch(needsAdministrator);
  for (const namespace of namespaces ?? []) await requireNamespace(client, namespace);
  const cluster = clusterWrite(name, { ...options, agent: hasAgent }, { server: connection.server, uid }, present);
  const watches = watchWrites(name, wanted, options, present?.watches);
  const { caData, caFile } = config.getCurrentCluster() ?? {};
  await checkWrites(api, [cluster, ...watches], Boolean(caData ?? caFile));
  await checkSlack(api, name, slack);
  const others = (present?.watches ?? []).filter(
    (watch) => !isMember(watch.name) && !watches.some((write) => write.name === watch.name),
  );
  const covered = others.filter((watch) => isGranted(watch, { wanted, rights }, namespaces));
  const losing = add ? [] : others.filter((watch) => !covered.includes(watch));
  if (losing.length > 0) {
    const names = losing.map((watch) => `"${watch.name}"`).join(", ");
    note(
      `warning: after this the account may not read all of ${losing.length > 1 ? "the watches" : "watch"} ${names}. To keep its rights, give --add.`,
    );
    if (!options.yes) await confirm("Take those rights back?");
  }

  const objection = agent && objectionToNewToken(agent, installed, Boolean(present?.status.agent?.connected));
  if (objection) note(`warning: ${objection}`);
  if (objection && !options.yes) await confirm("Replace it?");

  const say = output === "json" ? note : print;
  say(`In context ${config.getCurrentContext()}, at ${connection.server}:`);
  const report = (manifest: Manifest, action: string): void => say(`  ${labelOf(manifest)} ${action}`);
  await install(client, account, manifests, report).catch(needsAdministrator);
  await untilGranted(client, account, manifests).catch(needsAdministrator);
  if (agent) {
    const body = { ...cluster.body, agentToken: agent.variables.WATCHPOST_AGENT_TOKEN ? undefined : null };
    const { agentToken } = await api.json<KnownCluster>(cluster.method, cluster.path, { body });
    if (agentToken) agent.variables.WATCHPOST_AGENT_TOKEN = agentToken;
    await apply(client, agentManifests(account, agent), report).catch(needsAdministrator);
  } else {
    const token = await createToken(client, account, options.tokenHours).catch(needsAdministrator);
    await api.json(cluster.method, cluster.path, { body: { ...cluster.body, token, renewToken: true } });
    if (present?.agent) await remove(client, Object.values(agentObjects(account)), report).catch(needsAdministrator);
  }
  for (const { method, path, body } of watches) await api.json(method, path, { body });
  await addPreset(api, name, { preset, slack });
  say(`Cluster "${name}" is registered with ${api.url}.`);
  if (agent) {
    say(`Its agent dials ${agent.variables.WATCHPOST_URL}.`);
    const isSame = equal(
      [agent.image, agent.variables, agent.files],
      [installed.image, installed.variables, installed.files],
    );
    await awaitAgent(api, name, options.timeout, isSame ? undefined : present?.status.agent?.since);
  }
  say([...(preset ? [await describeSetUp(api, name)] : []), ""]);

  if (wanted.some(({ resource }) => resource === "*") && !rights.some(({ group }) => group === "*")) {
    note("A CRD in a new API group needs connect again: RBAC cannot grant every group without granting Secrets.");
  }
  const starting = watches.filter(({ body }) => !absent.includes(String(body.resource)));
  const names = [...starting, ...covered].map((watch) => ({ cluster: name, name: watch.name }));
  const started = await awaitSync(api, names, { ...options, hasAgent });
  if (output === "json") printJson({ cluster: name, serviceAccount: account, watches: started });
  else if (started.length > 0) print(table(started.map(watchRow)));
  const failures = syncFailures(started);
  const isCutOff = !agent && started.some(({ status }) => CUT_OFF.includes(status.lastError?.reason ?? ""));
  if (failures.length > 0) throw new Failure([...failures, ...(isCutOff ? [useAgent(name)] : [])]);
}

/** Whether nothing is asked for, of a cluster that records only some things. Then the command renews, and widens nothing. */
function isNarrowRepeat(
  { resources, preset, namespaces, namespaceSelector }: ConnectOptions,
  present: Overview | undefined,
): boolean {
  const isWhole = (watch: Watch): boolean => watch.resource === "*" && !watch.namespaces && !watch.namespaceSelector;
  return (
    !(resources || preset || namespaces || namespaceSelector) &&
    Boolean(present?.watches.length) &&
    !present?.watches.some(isWhole)
  );
}

function printManifests(manifests: Manifest[], output: OutputOptions["output"]): void {
  if (output === "json") printJson({ apiVersion: "v1", kind: "List", items: manifests });
  else print(manifests.flatMap((manifest) => ["---", ...yamlLines(manifest)]).slice(1));
}

function needsAdministrator(error: unknown): never {
  if (!hasReason(error, "Forbidden")) throw error;
  throw new Failure([
    error.message,
    "connect needs a cluster administrator's kubeconfig. With --dry-run it prints the manifests for one to apply.",
  ]);
}
