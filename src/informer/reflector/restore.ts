import type { Sink, Source } from "../../kube/source.ts";
import { compareVersions } from "../../kube/versions.ts";
import { isRestored } from "./rules.ts";
import type { Store, Version } from "./store.ts";

/**
 * Returns a function that finds out whether the server has been restored from a backup. A low version alone is no
 * proof, since some servers give a list the version of its newest object. The server must also disown the checkpoint,
 * or show an object that a watch would have brought.
 */
export function restoreCheck<E extends Version>(
  source: Source,
  store: Store<E>,
  signal: AbortSignal,
): () => Promise<boolean> {
  /** The low version at which the objects were last compared. */
  let compared: string | undefined;
  return async () => {
    const { latest, rewound, mustList, repairAt, repeated } = store.checkpoint;
    if (!latest || rewound) return false;
    const version = await source.currentVersion(signal);
    if (!isRestored(store.checkpoint, version)) return false;
    if (await source.lacks(latest, signal)) return true;
    if (version === compared || mustList || repairAt || repeated || store.outdated) return false;
    let differs = false;
    const object: Sink["object"] = (_, item) => {
      const entry = store.prepare(item);
      const { resourceVersion } = entry;
      differs ||=
        compareVersions(resourceVersion, latest) <= 0 && resourceVersion !== store.stored(entry)?.resourceVersion;
    };
    const ignore = (): undefined => {};
    await source.list(latest, { object, opened: ignore, bookmark: ignore, invalid: ignore, pause: ignore }, signal);
    compared = differs ? undefined : version;
    return differs;
  };
}
