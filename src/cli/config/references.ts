import { watchesHolding } from "../../api/index.ts";
import { isMember, isSet, setOf } from "../../kube/sets.ts";
import type { Overview } from "../api/clusters.ts";
import type { ClusterItem } from "./read.ts";
import type { Path, Source } from "./source.ts";

type Kind = "watch" | "alert";

/** The API lets a webhook or an alert name what does not exist. In a file that is a slip, and a silent one. */
export function checkReferences(
  source: Source,
  wanted: ClusterItem,
  present: Overview | undefined,
  isDeleted: (kind: Kind | "webhook", name: string) => boolean,
): void {
  const given = (wanted.watches ?? []).map(({ name, settings }) => ({ name, resource: String(settings.resource) }));
  const watches = [...given, ...(present?.watches ?? [])].filter(({ name }) => !isMember(name));
  const remaining = (kind: Kind, items: { name: string }[]): string[] =>
    [...new Set(items.map(({ name }) => name))].filter((name) => !isDeleted(kind, name));
  const names = {
    watch: remaining("watch", watches),
    alert: remaining("alert", [...(wanted.alerts ?? []), ...(present?.alerts ?? [])]),
  };
  // A set may get any member later.
  const sets = watches.flatMap(({ name, resource }) => (isSet(resource.trim()) ? name : []));
  const staying = (present?.watches ?? []).filter(({ name }) => !isDeleted("watch", setOf(name)));
  // What a new watch or set is going to hold is not known before it has asked its cluster.
  const unknown = given.filter(({ name }) => !staying.some((watch) => watch.name === name && watch.status.synced));
  const mayBeHeld = (name: string): boolean =>
    !present?.watches.some((watch) => watch.name === name) &&
    (watchesHolding(staying, name).length > 0 ||
      unknown.some(({ resource }) => isSet(resource.trim()) || resource.startsWith(name)));
  const deleter = (name: string): string => (wanted.unwanted.includes(name) ? "null" : "--prune");
  const check = (kind: Kind, name: unknown, path: Path): void => {
    if (typeof name !== "string" || name === "*") return;
    if (kind === "watch" && mayBeHeld(name)) return;
    if (names[kind].includes(kind === "watch" && sets.includes(setOf(name)) ? setOf(name) : name)) return;
    const cause = isDeleted(kind, setOf(name)) ? `${deleter(name)} would delete the ${kind}` : `there is no ${kind}`;
    source.mistake(path, `${cause} "${name}". The ${pluralOf(kind)}: ${names[kind].join(", ") || "none"}`);
  };
  for (const { path, settings } of wanted.alerts ?? []) check("watch", settings.watch, [...path, "watch"]);
  for (const { path, settings } of wanted.webhooks ?? []) {
    for (const kind of ["watch", "alert"] as const) {
      const listed = settings[pluralOf(kind)];
      for (const [index, name] of (Array.isArray(listed) ? listed : []).entries())
        check(kind, name, [...path, pluralOf(kind), index]);
    }
  }

  // What the file does not mention stays, and may need what it prunes.
  const checkStored = (user: "alert" | "webhook", name: string, kind: Kind, needed: string[] = []): void => {
    if (isDeleted(user, name) || wanted[`${user}s`]?.some((item) => item.name === name)) return;
    for (const lost of needed.filter((each) => isDeleted(kind, setOf(each)))) {
      const cause = `${deleter(lost)} would delete the ${kind} "${lost}", which the ${user} "${name}" follows`;
      source.mistake([...wanted.path, pluralOf(kind)], `${cause}. Add the ${kind} here, or change that ${user}`);
    }
  };
  // A rule finds whichever watch holds its kinds.
  for (const { name, watch, rule } of present?.alerts ?? []) checkStored("alert", name, "watch", rule ? [] : [watch]);
  for (const { name, watches, alerts } of present?.webhooks ?? []) {
    checkStored("webhook", name, "watch", watches);
    checkStored("webhook", name, "alert", alerts);
  }
}

function pluralOf(kind: Kind): "watches" | "alerts" {
  return kind === "watch" ? "watches" : "alerts";
}
