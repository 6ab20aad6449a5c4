import * as fc from "fast-check";
import { afterAll, beforeAll, expect, it } from "vitest";
import { compileSelectors, SelectorError } from "../../src/kube/selectors.ts";
import { type Cluster, describeReal, startCluster } from "../support/real-cluster.ts";
import { clientOf, names } from "../testing/client.ts";

const PODS = "/api/v1/namespaces/default/pods";
const EVENTS = "/api/v1/namespaces/default/events";
const NODES = "/api/v1/nodes";
const LONGEST = "x".repeat(63);

const LABELS = [
  {},
  { app: "web", rank: "1" },
  { app: "db", rank: "10", "example.com/tier": "a.b" },
  { app: "", rank: "007" },
  { app: "in", in: "notin", rank: "high" },
  { App: "Web", notin: "web", [LONGEST]: LONGEST, rank: "9223372036854775808" },
];

const pick = (...choices) => fc.constantFrom(...choices);
const mostly = (usual, odd) => fc.oneof({ arbitrary: usual, weight: 9 }, { arbitrary: odd, weight: 1 });
const joined = (...parts) => fc.tuple(...parts).map((texts) => texts.join(""));
const commas = (part, minLength, maxLength) => fc.array(part, { minLength, maxLength }).map((all) => all.join(","));
const space = mostly(pick(""), pick(" ", "\t", "\r\n"));

const key = mostly(
  pick("app", "App", "rank", "in", "notin", "example.com/tier", "constructor", LONGEST),
  pick("", "-a", "a/", "/a", "a/b/c", "Example.com/tier", "a_b.c/d", "é", `${LONGEST}x`, `${"x".repeat(254)}/a`),
);
const value = mostly(
  pick("web", "Web", "db", "", "in", "notin", "1", "7", "a.b", LONGEST),
  pick("-1", "+1", "a b", "a/b", "web-", "9223372036854775807", "9223372036854775808", `${LONGEST}x`),
);
const labelTerm = fc.oneof(
  joined(pick("", "!", "! "), key),
  joined(key, space, pick("=", "==", "!="), space, value),
  joined(key, pick(" in ", " notin ", " in"), pick("("), commas(joined(space, value), 0, 4), pick(")")),
  joined(pick("rank"), space, pick(">", "<"), mostly(pick("0", "1", "7", "08"), value)),
);
const labelSoup = fc.string({ unit: pick("app", "web", " ", " in ", "(", ")", ",", "=", "!", ">", "1"), maxLength: 7 });

const fieldTerm = (fields, values) =>
  joined(
    pick(...fields),
    mostly(pick("=", "==", "!="), pick("", "===", "=!", "!==")),
    mostly(pick("", ...values), pick("a\\,b", "a\\=b", "a\\\\", "a\\b", "\\", "a=b", " a")),
  );

describeReal("selectors, compared with kube-apiserver", () => {
  let cluster: Cluster;
  let api: ReturnType<typeof clientOf>;
  const objects = { [PODS]: [], [EVENTS]: [], [NODES]: [] };
  const create = async (path, object) => objects[path].push(await api.ok("POST", path, object));

  beforeAll(async () => {
    cluster = await startCluster();
    api = clientOf(cluster.connection);
    for (const [i, labels] of LABELS.entries()) {
      const metadata = { name: `o${i}`, labels };
      const containers = [{ name: "main", image: "none" }];
      await create(PODS, { metadata, spec: { containers, nodeName: ["", "a", "b"][i % 3], hostNetwork: i % 2 === 0 } });
      await create(NODES, { metadata, spec: { unschedulable: i % 2 === 0 } });
      await create(EVENTS, {
        metadata,
        involvedObject: { kind: "Pod", namespace: "default", name: `o${i % 2}` },
        reason: ["", "a,b", "a=b", "a\\", " a", "a"][i],
        source: { component: ["", "kubelet"][i % 2] },
        reportingComponent: ["", "a", "scheduler"][i % 3],
      });
    }
  });
  afterAll(() => cluster?.close());

  function ours(path, selectors) {
    try {
      return names(objects[path].filter(compileSelectors(selectors)));
    } catch (error) {
      if (error instanceof SelectorError) return 400;
      throw error;
    }
  }

  async function compare(path, parameter, selectors) {
    const differences = [];
    const outcomes = new Set();
    // The server records Events of its own in this namespace.
    const made = new Set(names(objects[path]));
    for (const selector of new Set(await selectors)) {
      const query = { [parameter]: selector };
      const { code, body } = await api.call("GET", `${path}?${new URLSearchParams(query)}`);
      const server = code === 200 ? names(body.items).filter((name) => made.has(name)) : code;
      const local = ours(path, query);
      outcomes.add(`${server}`);
      if (`${server}` !== `${local}`) differences.push(JSON.stringify({ selector, server, local }));
    }
    expect(differences).toEqual([]);
    // Agreement means little unless the sample holds refusals and several different matches.
    expect(outcomes).toContain("400");
    expect(outcomes.size).toBeGreaterThan(4);
  }
  const sample = (arbitrary, numRuns) => fc.sample(arbitrary, { seed: 1, numRuns });

  it("agrees on label selectors", () => compare(PODS, "labelSelector", sample(commas(labelTerm, 1, 2), 800)));

  it("agrees on jumbled label selectors", () => compare(PODS, "labelSelector", sample(labelSoup, 400)));

  it("agrees on empty values in a set", () => {
    const sets = fc.string({ unit: pick(",", ",", "web", " "), maxLength: 6 });
    return compare(PODS, "labelSelector", sample(joined(pick("app in (", "app notin ("), sets, pick(")")), 300));
  });

  it.each([
    [PODS, ["metadata.name", "spec.nodeName", "spec.hostNetwork", "status.phase"], ["o1", "a", "false", "Pending"]],
    [NODES, ["metadata.name", "spec.unschedulable"], ["o1", "true", "false"]],
    [EVENTS, ["reason", "source", "reportingComponent", "involvedObject.name"], ["a", "kubelet", "scheduler", "o1"]],
  ])("agrees on field selectors for %s", (path, fields, values) =>
    compare(path, "fieldSelector", sample(commas(mostly(fieldTerm(fields, values), pick("")), 1, 2), 300)),
  );
});
