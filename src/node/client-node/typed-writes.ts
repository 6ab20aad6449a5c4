/**
 * client-node's typed writes send only the fields that its classes have, under the classes' names. An object in the
 * wire's form would lose the others, so each copy of client-node that the program may write with is taught to keep them.
 */
import { createRequire } from "node:module";
import { resolve } from "node:path";
import * as k8s from "@kubernetes/client-node";
import { need } from "../../kube/errors.ts";
import { isRecord } from "../../kube/json.ts";
import type { Model } from "./renamed-fields.ts";

interface Serializer {
  serialize(data: unknown, type: string, format: string): unknown;
}

const taught = new WeakSet<Serializer>();

/** It changes only what would have been dropped or thrown on. */
function teach(library: typeof k8s, serializer: Serializer): void {
  if (taught.has(serializer)) return;
  taught.add(serializer);
  const models = library as unknown as Record<string, Model | undefined>;
  const serialize = serializer.serialize.bind(serializer);
  serializer.serialize = (data, type, format) => {
    if (type === "Date" && typeof data === "string") return data;
    const attributes = models[type]?.getAttributeTypeMap?.();
    if (!attributes || !isRecord(data)) return serialize(data, type, format);
    const known = attributes.map(({ name, baseName }) => [name, data[name] ?? data[baseName]]);
    const unknown = Object.entries(data).filter(([key]) => !attributes.some(({ name }) => name === key));
    return { ...Object.fromEntries(unknown), ...(serialize(Object.fromEntries(known), type, format) as object) };
  };
}

/** The copy that the program's main file would import, which is not ours where their versions differ. */
function teachProgramsCopy(): typeof k8s | undefined {
  const [, main] = process.argv;
  if (!main) return undefined;
  try {
    // As Node finds it: the path may lack its extension, or be a link.
    const load = createRequire(createRequire(resolve(main)).resolve(resolve(main)));
    const { ObjectSerializer } = load("@kubernetes/client-node/dist/gen/models/ObjectSerializer.js");
    const library = load("@kubernetes/client-node");
    teach(library, ObjectSerializer);
    return library;
  } catch {
    // The program has none, or is a bundle.
    return undefined;
  }
}

export async function keepFieldsInWrites(): Promise<void> {
  teachProgramsCopy();
  // Not at the top, where 0.x would fail for lack of this file before it could be named.
  const { ObjectSerializer } = await import("@kubernetes/client-node/dist/gen/models/ObjectSerializer.js");
  teach(k8s, ObjectSerializer);
}

/** Throws for the `KubeConfig` of a copy that cannot be taught. */
export function requireSafeWrites(config: object | undefined): void {
  if (!config || config instanceof k8s.KubeConfig || !("makeApiClient" in config)) return;
  need(
    config instanceof (teachProgramsCopy() ?? k8s).KubeConfig,
    "this KubeConfig is from a copy of @kubernetes/client-node that Watchpost cannot reach, whose writes would drop fields such as a NetworkPolicy's from. Use @watchpost/informer, which imports your copy, or keep only version 2.",
  );
}
