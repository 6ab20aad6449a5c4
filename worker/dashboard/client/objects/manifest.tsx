import type { VNode } from "preact";
import { describeUnrestored, documentsOf } from "../../../../src/answers/manifests.ts";
import { clusterPath, type Manifests, queryString } from "../../../../src/api/index.ts";
import { splitKey } from "../../../../src/kube/types.ts";
import { clock, sentence } from "../format.ts";
import { useQuery } from "../hooks/use-query.ts";
import { useParams, usePast } from "../shell/route.ts";
import { Notice } from "../ui/notice.tsx";
import { Loaded } from "../ui/states.tsx";
import type { Named } from "./history.tsx";
import { Source } from "./json.tsx";
import { linkToChange } from "./links.ts";

/** The version after the address's `event`, or the one `before` that sequence. By default, that of the moment in view. */
export function ManifestPane({ cluster, watch, subject }: Named): VNode {
  const { event, before } = useParams();
  const past = usePast();
  const moment = before ? { before } : { at: event ?? past };
  const query = useQuery<Manifests>(
    clusterPath(cluster, "manifests") + queryString({ resource: watch, subject, ...moment }),
  );
  return (
    <>
      <Loaded query={query}>
        {(answer) => {
          const { items, unrecorded, at } = answer;
          const warnings = [
            ...items.flatMap(({ unfit, notes }) => (unfit ? `It must not be applied as it is. ${unfit}` : notes)),
            ...describeUnrestored(answer, unrecorded, clock, splitKey(subject).namespace),
          ];
          const when = before ? "before that change" : event || past ? `at ${clock(at.time)}` : undefined;
          return (
            <>
              {warnings.length > 0 && (
                <Notice tone="warn">
                  {warnings.map((warning) => (
                    <p key={warning}>{sentence(warning)}</p>
                  ))}
                </Notice>
              )}
              <Source
                text={`${items.flatMap(documentsOf).join("\n")}\n`}
                what="manifest"
                caption={`For kubectl apply, as it ${when ? `was ${when}` : "is now"}`}
              />
            </>
          );
        }}
      </Loaded>
      <p class="note">
        For another version, choose a change in <a href={linkToChange(watch, subject)}>its history</a>.
      </p>
    </>
  );
}
