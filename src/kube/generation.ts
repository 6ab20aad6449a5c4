import { equal } from "./json.ts";
import { isDeleting, type KubeObject } from "./types.ts";

/**
 * Whether an update asks for something new: the generation rose, or deletion began. For a kind with no generation,
 * such as a ConfigMap, any change outside `metadata` and `status` counts.
 */
export function isNewGeneration(old: KubeObject, object: KubeObject): boolean {
  if (isDeleting(object) && !isDeleting(old)) return true;
  const generation = object.metadata?.generation;
  if (generation) return !equal(generation, old.metadata?.generation);
  const ignored = { metadata: undefined, status: undefined };
  return !equal({ ...old, ...ignored }, { ...object, ...ignored });
}
