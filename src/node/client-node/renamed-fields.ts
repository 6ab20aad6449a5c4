/**
 * client-node's classes rename some fields: `from` is `_from`. A typed write sends only the classes' names, so a
 * NetworkPolicy in the wire's form would lose its `from`, and then allow all traffic.
 */
import * as k8s from "@kubernetes/client-node";
import { isObject } from "../../kube/json.ts";
import type { Sink, Source } from "../../kube/source.ts";
import type { KubeObject } from "../../kube/types.ts";

interface Attribute {
  name: string;
  /** Its name on the wire. */
  baseName: string;
  /** Such as `V1PodSpec`, `Array<V1Container>` or `{ [key: string]: V1JSONSchemaProps; }`. */
  type: string;
}

/** One of client-node's generated classes. */
export interface Model {
  getAttributeTypeMap?(): Attribute[];
}

const models = k8s as unknown as Record<string, Model | undefined>;
const attributesOf = (type: string): Attribute[] => models[type]?.getAttributeTypeMap?.() ?? [];
const elementOf = (type: string): string | undefined =>
  /^(?:Array<|\{ \[key: string\]: )(.+)(?:>|; \})$/.exec(type)?.[1];
const isRenamed = ({ name, baseName }: Attribute): boolean => name !== baseName;

function memoized<T>(compute: (key: string) => T): (key: string) => T {
  const known = new Map<string, T>();
  return (key) => {
    if (!known.has(key)) known.set(key, compute(key));
    return known.get(key) as T;
  };
}

function leadsToRenamed(type: string, visited = new Set<string>()): boolean {
  if (visited.has(type)) return false;
  visited.add(type);
  const element = elementOf(type);
  if (element) return leadsToRenamed(element, visited);
  return attributesOf(type).some((attribute) => isRenamed(attribute) || leadsToRenamed(attribute.type, visited));
}

/** The attributes worth a visit. Most kinds have none, and so cost nothing. */
const routesOf = memoized((type) => attributesOf(type).filter((each) => isRenamed(each) || leadsToRenamed(each.type)));

/** A class is named for its version and kind, and for its group too where those are not enough: `ResourceV1ResourceClaim`. */
const classesOf = memoized((suffix) =>
  Object.keys(models).filter((name) => name.endsWith(suffix) && routesOf(name).length > 0),
);

/** Gives each renamed field its class's name too, as an accessor that no listing, comparison or JSON shows. */
export function addAliases(object: KubeObject): void {
  const suffix = `V${object.apiVersion?.split("/").at(-1)?.slice(1)}${object.kind}`;
  const pending = classesOf(suffix).map((type): [unknown, string] => [object, type]);
  for (const [value, type] of pending) {
    if (!isObject(value)) continue;
    const element = elementOf(type);
    if (element) for (const member of Object.values(value)) pending.push([member, element]);
    for (const attribute of routesOf(type)) {
      const { name, baseName } = attribute;
      const fields = value as Record<string, unknown>;
      pending.push([fields[baseName], attribute.type]);
      if (name in fields || !isRenamed(attribute)) continue;
      Object.defineProperty(fields, name, {
        get: () => fields[baseName],
        set(field) {
          fields[baseName] = field;
        },
        configurable: true,
      });
    }
  }
}

export function withAliases(source: Source): Source {
  const aliasing = (sink: Sink): Sink => ({
    ...sink,
    object(type, object, bytes) {
      addAliases(object);
      sink.object(type, object, bytes);
    },
  });
  return {
    ...source,
    list: (at, sink, signal) => source.list(at, aliasing(sink), signal),
    watch: (from, sink, signal) => source.watch(from, aliasing(sink), signal),
  };
}
