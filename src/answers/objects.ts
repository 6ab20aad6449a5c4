import type { Watch } from "../api/index.ts";
import { type Column, shownColumns } from "../display/columns/index.ts";
import type { KubeObject } from "../kube/types.ts";
import type { Row } from "./table.ts";

/** Returns the function that gives an object's row, with kubectl's columns. Without the `watch`, it goes by the objects. */
export function objectRows(watch: Watch | undefined, wide: boolean): (object: KubeObject, now: number) => Row {
  const known = new Map<string, Column[]>();
  return (object, now) => {
    // The kinds of a set have no columns in common but those of metadata.
    const isMixed = watch?.status.members !== undefined;
    const metadataOnly = isMixed || (watch?.metadataOnly ?? Object.keys(object).length <= 3);
    const key = `${object.apiVersion} ${object.kind} ${metadataOnly}`;
    const columns = known.get(key) ?? shownColumns(object, { metadataOnly, ...watch?.status });
    known.set(key, columns);
    const shown = columns.filter(({ priority }) => wide || priority === 0);
    const cells = shown.map(({ name, cell }) => [name.toUpperCase(), String(cell(object, now) ?? "")]);
    return {
      KIND: isMixed ? object.kind : undefined,
      NAMESPACE: object.metadata?.namespace,
      ...Object.fromEntries(cells),
    };
  };
}
