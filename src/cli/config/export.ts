import type { Api } from "../../api/index.ts";
import { equal, isRecord, valueAt } from "../../kube/json.ts";
import { isMember } from "../../kube/sets.ts";
import { ownSettings } from "../../preset/index.ts";
import { didNotAnswer, selectOverviews, visibleTokens } from "../api/clusters.ts";
import type { Settings } from "./read.ts";

type View = { name: string; status: object };

/** What `apply` takes, without the settings that are at their defaults, and the variables that it names. */
export async function exportConfig(
  api: Api,
  only: string | undefined,
): Promise<{ config: object; variables: string[] }> {
  const schemas = valueAt(await api.json("GET", "/openapi.json"), ["components", "schemas"]);
  const variables: string[] = [];
  const variableFor = (...steps: string[]): string => {
    const stem = steps.join("_").toUpperCase().replace(/\W/g, "_").replace(/^\d/, "_$&");
    let name = stem;
    for (let n = 2; variables.includes(name); n++) name = `${stem}_${n}`;
    variables.push(name);
    return `\${${name}}`;
  };
  const settingsOf = (kind: string, { name, status, ...all }: View, ...owner: string[]): Settings => {
    // With a rule, the defaults are that rule's.
    const hasRule = "rule" in all;
    // OTLP's default batch is not the schema's, so a batch of 1 must be written out.
    const isOtlp = valueAt(all, ["format"]) === "otlp";
    const isDefault = (field: string, value: unknown): boolean =>
      !hasRule &&
      !(isOtlp && field === "batch") &&
      equal(value, valueAt(schemas, [kind, "properties", field, "default"]));
    const settings = Object.fromEntries(
      Object.entries(ownSettings(all)).flatMap(([field, value]) =>
        isDefault(field, value) ? [] : [[field, literal(value)]],
      ),
    );
    for (const credential of (status as { credentials?: string[] }).credentials ?? []) {
      const [, field = "", header] = /^(\w+)(?:\.(.*))?$/.exec(credential) ?? [];
      const variable = variableFor(...owner, name, header ?? field.replace(/[A-Z]/g, "_$&"));
      settings[field] = header ? { ...(settings[field] as Settings), [header]: variable } : variable;
    }
    return settings;
  };
  const section = (kind: string, views: View[], ...owner: string[]): Settings | undefined =>
    views.length > 0
      ? Object.fromEntries(views.map((view) => [view.name, settingsOf(kind, view, ...owner)]))
      : undefined;

  const all = await selectOverviews(api, only);
  // The UID is left to be pinned, so that the file also serves for another cluster.
  const clusters = all.map(({ watches, alerts, silences, webhooks, uid: _, ...cluster }) => {
    if (cluster.status.phase === "unknown") throw new Error(didNotAnswer(cluster.name));
    const settings = {
      ...settingsOf("Cluster", cluster),
      watches: section(
        "Watch",
        watches.filter(({ name }) => !isMember(name)),
      ),
      alerts: section("Alert", alerts),
      silences: section("Silence", silences),
      webhooks: section("Webhook", webhooks, cluster.name),
    };
    return [cluster.name, settings];
  });
  const tokens = only ? undefined : section("Token", await visibleTokens(api));
  return { config: { clusters: Object.fromEntries(clusters), tokens }, variables };
}

/** So that `apply` takes no text for a variable. */
function literal(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(literal);
  if (isRecord(value)) return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, literal(each)]));
  return typeof value === "string" ? value.replaceAll("${", () => "$${") : value;
}
