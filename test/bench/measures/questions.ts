/** `where`, `countBy`, `diff` and an assistant's tools over many pods, beside a query with a selector. */

import { strictEqual } from "node:assert";
import type { Findings } from "../report.ts";
import { closing, type Run } from "../run.ts";
import { deployCapped, peakMegabytes } from "../subjects/heap.ts";
import { register } from "../subjects/worker.ts";
import { percentile, timed } from "../timing.ts";
import { slowestBeside } from "./past.ts";

const ROUNDS = 3;
const IMAGES = "object.spec.containers.map(c, c.image)";
/** Some 90,000 steps for each object. */
const SLOW = "lists.range(70).exists(a, lists.range(70).exists(b, a + b < 0))";

export function questions(run: Run): Promise<Findings> {
  const pods = run.size(150_000);
  return closing(run.cluster({ pods }), (cluster) =>
    closing(deployCapped(), async (deployment) => {
      const registered = await register(deployment, cluster);
      await registered.sync();
      const at = new Date().toISOString();
      await registered.reached((await cluster.burst(pods / 10)).version);
      const ask = (query: Record<string, string>) =>
        deployment.call("GET", `${registered.path}/watches/pods/objects?${new URLSearchParams(query)}`);
      // Nothing matches, so each reads every pod.
      const none = async (query: Record<string, string>) => {
        const { items, metadata } = await ask(query);
        strictEqual(items.length + (metadata.failed ?? 0) + (metadata.continue ? 1 : 0), 0);
      };
      const count = async (query: Record<string, string>) => strictEqual((await ask(query)).metadata.failed, 0);
      const fieldSelector = "spec.containers[*].image=envoy:0";
      const asked = {
        "a label selector": () => none({ labelSelector: "app=none" }),
        "a field selector on the image": () => none({ fieldSelector }),
        "where, on the image": () => none({ where: 'object.spec.containers.exists(c, c.image == "envoy:0")' }),
        "countBy the image": () => count({ countBy: IMAGES }),
        "the field selector, at a moment": () => none({ fieldSelector, at }),
        "countBy the image, at a moment": () => count({ countBy: IMAGES, at }),
        "countBy the image, masked as for an assistant": () => count({ countBy: IMAGES, masked: "true" }),
        "diff, after a tenth have changed": () => deployment.call("GET", `${registered.path}/diff?from=${at}`),
      };
      const times = Object.values(asked).map((): number[] => []);
      for (let round = 0; round < ROUNDS; round++) {
        for (const [index, question] of Object.values(asked).entries()) times[index].push(await timed(question));
      }
      const [, , where, countBy] = Object.values(asked);
      const peak = await peakMegabytes(deployment, () => Promise.all([where(), countBy()]));
      const peakOfAll = await peakMegabytes(deployment, () => Promise.all(Object.values(asked).map((each) => each())));
      await registered.addWebhook();
      const stall = await slowestBeside(cluster, registered, () =>
        Promise.all([count({ countBy: IMAGES }), ask({ where: SLOW })]),
      );
      const spent = await timed(() => ask({ countBy: `string(${SLOW})` }).catch(() => {}));
      return [
        ...Object.keys(asked).map((measure, index) => ({
          measure,
          watchpost: percentile(times[index], 0.5),
          unit: "ms",
        })),
        { measure: "peak memory with where and countBy at once", watchpost: peak, unit: "MB" },
        { measure: "the same with all eight at once", watchpost: peakOfAll, unit: "MB" },
        {
          measure: "the slowest event to a webhook, beside a count and a very slow where",
          watchpost: stall,
          unit: "ms",
        },
        { measure: "until a very slow count is refused", watchpost: spent, unit: "ms" },
      ];
    }),
  );
}
