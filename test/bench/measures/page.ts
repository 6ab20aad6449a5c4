/** How long a page of current objects takes, both as they were listed and once updates have scattered them. */
import { strictEqual } from "node:assert";
import { type Findings, figure } from "../report.ts";
import { closing, type Run } from "../run.ts";
import { checkCache } from "../subjects/subject.ts";
import { type Deployment, deploy, register, settle } from "../subjects/worker.ts";
import { median, now } from "../timing.ts";
import { LARGE_CLUSTER } from "./phases.ts";

const LIMIT = 500;

/** Reads every page. Each is timed to its last byte, which leaves out this process's parsing. */
async function timePages({ worker }: Deployment, path: string, pages: number) {
  const headers = { authorization: `Bearer ${worker.token}` };
  const times: number[] = [];
  for (let next = ""; times.length < pages; ) {
    const start = now();
    const response = await fetch(`${worker.url}${path}/watches/pods/objects?limit=${LIMIT}${next}`, { headers });
    const body = await response.arrayBuffer();
    times.push(now() - start);
    const { items, metadata } = await new Response(body).json();
    strictEqual(items?.length, LIMIT, `page ${times.length} is not full, with status ${response.status}`);
    next = `&continue=${encodeURIComponent(metadata.continue)}`;
  }
  return { ms: median(times) };
}

export function page(run: Run): Promise<Findings> {
  const pages = run.size(LARGE_CLUSTER / LIMIT);
  const pods = pages * LIMIT;
  return closing(run.cluster({ pods }), (cluster) =>
    closing(deploy({ inspector: run.profile }), async (deployment) => {
      const registered = await register(deployment, cluster);
      const take = async (state: string) => {
        await settle();
        await checkCache(registered, cluster);
        const figures = await run.alternate([state], () =>
          run.profiled(`page-${state}`, deployment.inspect, () => timePages(deployment, registered.path, pages)),
        );
        return { unit: "ms", watchpost: figures[state].ms };
      };
      await registered.sync();
      const listed = await take("listed");
      await registered.reached((await cluster.burst(pods)).version);
      return [
        { measure: `A page of ${LIMIT} current objects among ${figure(pods)}, median`, ...listed },
        { measure: "The same once each has been updated, in a scattered order", ...(await take("updated")) },
      ];
    }),
  );
}
