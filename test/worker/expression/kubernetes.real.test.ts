import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as fc from "fast-check";
import { afterAll, beforeAll, expect, it, vi } from "vitest";
import { type Etcd, startEtcd } from "../../../scripts/cluster/etcd.ts";
import { compileExpression, ExpressionError } from "../../../worker/expression/index.ts";
import { type Cluster, describeReal, KUBERNETES_VERSION, startCluster } from "../../support/real-cluster.ts";
import { clientOf } from "../../testing/client.ts";

const MINOR = Number(KUBERNETES_VERSION.split(".")[1]);
const GROUP = `admissionregistration.k8s.io/${MINOR < 30 ? "v1beta1" : "v1"}`;
const BINDINGS = `/apis/${GROUP}/validatingadmissionpolicybindings`;
const PODS = "/api/v1/namespaces/default/pods";

const container = (name, memory) => ({ name, image: `shop/${name}:1.20`, resources: { requests: { memory } } });
const podFor = (policy, name) => ({
  metadata: { name, labels: { policy, app: "web", tier: "front" } },
  spec: { containers: [container("web", "1Gi"), container("proxy", "64Mi")] },
});

const lines = (text) => text.trim().split(/\s*\n\s*/);
const pairs = (list) => list.flatMap((a) => list.map((b) => [a, b]));
const pick = (...choices) => fc.constantFrom(...choices);

const COMPREHENSIONS = lines(`
  object.metadata.labels.all(k, v, k != v)
  object.metadata.labels.exists(k, v, k == 'app' && v == 'db')
  object.spec.containers.all(i, c, object.spec.containers.all(j, d, i == j || c.name != d.name))
  object.spec.containers.transformMapEntry(i, c, {c.name: i})
  object.spec.containers.transformList(i, c, i > 0, c.image)
  [[].all(i, v, false), [].exists(i, v, true), [].existsOne(i, v, true), {}.all(k, v, false)]
  [[5, 6].existsOne(i, v, v > 5), [5, 6].existsOne(i, v, v > 4), [5, 6].exists_one(i, v, i == 0)]
  [0, 1].all(i, v, 1 / v > 5)
  [0, 1].all(i, v, 1 / v > 0)
  [0, 1].exists(i, v, 1 / v > 0)
  [1, 0].existsOne(i, v, 1 / v > 0)
  [1, 0].transformList(i, v, 1 / v)
  [1, 0].transformList(i, v, v != 0, 1 / v)
  [5, 6].transformMap(i, v, v * i)
  {'a': 1, 'b': 2}.transformMap(k, v, v > 1, k + k)
  {'a': 1, 'b': 2}.transformMapEntry(k, v, {v: k})
  {'a': 1, 'b': 1}.transformMapEntry(k, v, {v: k})
  {'a': 1, 'b': 2}.transformMapEntry(k, v, v > 1, {k: v, 'c': 3})
  [1u, 1u].transformMapEntry(i, v, {v: i})
  [1].transformMapEntry(i, v, dyn(v))
  [[7, 8], [9]].transformList(i, v, v.transformList(v, i, i * 10 + v))
  [[7, 8], [9]].transformList(i, v, v.map(i, i + 1) + [i])
  [3].transformList(i, object, object + i)
  [1].all(i, i, true)
  [1].all(i, 2, true)
  [1].all(i, v, true) && v == 1
  [1].all(i, v, true, true)
  [1].transformList(v, v)
  [1].all(i, v, dyn(v))
  [1].transformList(i, v, dyn(v), v)
  dyn('text').all(i, v, true)
`);

const NOTATIONS = [
  ..."0 -0 +1 007 1. .5 1.5 100m 0.1m 1n 0.1n -1.5n 5u 1k 1M 1G 1T 1P 1E 20E 1e3 1E3 1e+3 1e-3 1e-20 1e40".split(" "),
  ..."1Ki 1.5Gi 0.1Ki 1Ti 1Pi 7Ei 8Ei -9Ei 9223372036854775808 + . Mi k".split(" "),
  ...["", " 1", "1 ", "1K", "1ki", "1GB", "1mi", "1e", "1e1.5", "1e3k", "1.2.3", "1,000", "--1", "0x1", "one"],
];
const QUANTITIES = [
  ...NOTATIONS.flatMap((text) => [`isQuantity('${text}')`, `sign(quantity('${text}'))`]),
  ...NOTATIONS.map(
    (text) => `['1n', '1', '1k', '9223372036854775807'].map(q, quantity('${text}').compareTo(quantity(q)))`,
  ),
  ...["5", "-2k", "1Gi", "1.5G", "1500m", "10E"].flatMap((text) =>
    ["isInteger", "asInteger", "asApproximateFloat"].map((method) => `quantity('${text}').${method}()`),
  ),
  ...pairs(["quantity('1Ki')", "quantity('1024')", "quantity('-1m')"]).map(
    ([a, b]) => `[${a} == ${b}, ${a} != ${b}, ${a}.isLessThan(${b}), ${a}.isGreaterThan(${b}), ${a} in [${b}]]`,
  ),
  ...lines(`
    quantity('0.1').add(quantity('0.2')) == quantity('300m')
    quantity('1Gi').sub(quantity('1G')).add(1).sub(2).asInteger()
    quantity('9E').add(quantity('9E')).add(quantity('1n')) == quantity('18000000000000000000.000000001')
    object.spec.containers.map(c, quantity(c.resources.requests.memory).asInteger()).sum()
    quantity('1') < quantity('2')
    quantity('1') + quantity('2')
    quantity('1').isLessThan(2)
    quantity('1').add(0.5)
    quantity(1)
    size(quantity('1'))
  `),
];

const SAMPLES = lines(`
  [3, 1, 2, 1]
  [1u, 2u]
  [0.5, -1.5]
  ['b', 'B', 'a', 'b']
  [false, true]
  [b'b', b'a']
  [duration('1m'), duration('1s')]
  [timestamp(5), timestamp(9)]
  [[2], [1], [2]]
  [9223372036854775807, 1]
  [1].filter(x, false)
`);
const onSamples = (...calls) => SAMPLES.flatMap((list) => calls.map((call) => `${list}.${call}`));
const LISTS = [
  ...onSamples("isSorted()", "sum()", "min()", "max()"),
  ...["1", "3", "9"].flatMap((value) => [`[1, 3, 1].indexOf(${value})`, `[1, 3, 1].lastIndexOf(${value})`]),
  "[[1], [2]].indexOf([2])",
  "'banana'.indexOf('an') + 'banana'.lastIndexOf('an')",
  "object.?spec.containers.indexOf(1)",
  "[timestamp(-1), timestamp(1767225600)].map(t, string(t))",
];
const LIST_EXTENSIONS = [
  ...onSamples("sort()", "distinct()", "reverse()", "sortBy(x, x)", "first().hasValue()", "last().value()"),
  ...pairs([-1, 0, 2, 3, 4]).map(([start, end]) => `[1, 2, 3].slice(${start}, ${end})`),
  ...["", "-1", "0", "1", "2", "9"].map((depth) => `[[[1], [2]], [[3]]].flatten(${depth})`),
  ...lines(`
    lists.range(3) + lists.range(0)
    [dyn(1), dyn([2])].flatten()
    [dyn(1), dyn(1.0), dyn(1u), dyn('1')].distinct()
    [dyn(1), dyn(0.5)].sort()
    [quantity('1k'), quantity('1000')].distinct().size()
    object.spec.containers.sortBy(c, c.name).map(c, c.image)
    ['bb', 'a', 'cc', 'aa', 'c'].sortBy(x, size(x))
    dyn({'a': 1}).sortBy(k, k)
  `),
];
const SETS = pairs(["[]", "[1, 2]", "[2, 1, 1]", "[1.0]", "['a', 'b']", "['a']", "[[1]]"]).map(
  ([a, b]) => `[${["contains", "equivalent", "intersects"].map((name) => `sets.${name}(dyn(${a}), dyn(${b}))`)}]`,
);

const { pattern } = fc.letrec((tie) => ({
  pattern: fc.oneof(
    { maxDepth: 3 },
    pick("a", "b", "ab", ".", "", "[^a]", "\\d", "\\b", "\\B", "^", "$", "(?m:^)", "(?m:$)", "(?i:a)", "(?s:.)", "😀"),
    fc.tuple(tie("pattern"), pick("", "|"), tie("pattern")).map((parts) => parts.join("")),
    fc.tuple(tie("pattern"), pick("", "*", "+", "?", "*?", "+?", "??", "{1,2}")).map(([a, b]) => `(${a})${b}`),
  ),
}));
const TEXTS = "['', 'aab ab', 'bA1\\n😀a 22\\n']";
const PATTERNS = [
  ...new Set(await fc.sample(pattern, { seed: 1, numRuns: 300 }))
    .values()
    .map((each) => `${TEXTS}.map(t, t.findAll(r'${each}'))`),
  ...[-2, 0, 1, 9].map((limit) => `'1 22 333'.findAll('[0-9]+', ${limit})`),
  ...["[0-9.]+$", "web|web:1", "x", "("].map((each) => `object.spec.containers[0].image.find('${each}')`),
];

/** A value as CEL that gives it, so that the server can be asked whether it got the same. */
function literal(source, object) {
  const evaluate = (text) => compileExpression(text)({ object });
  const type = evaluate(`type(${source})`);
  if (type === "list") {
    const elements = Array.from({ length: Number(evaluate(`size(${source})`)) }, (_, i) => `(${source})[${i}]`);
    return `[${elements.map((each) => `dyn(${literal(each, object)})`)}]`;
  }
  if (type === "map") {
    const keys = `(${source}).map(key, key)`;
    const all = Array.from({ length: Number(evaluate(`size(${keys})`)) }, (_, i) => literal(`${keys}[${i}]`, object));
    return `{${all.map((key) => `${key}: dyn(${literal(`(${source})[${key}]`, object)})`)}}`;
  }
  return `${String(type).replace("google.protobuf.", "").toLowerCase()}(${JSON.stringify(String(evaluate(source)))})`;
}

/** What we make of an expression, and a validation that the server passes only if it gets the same value. */
function caseOf(source, object) {
  try {
    compileExpression(source)({ object });
  } catch (error) {
    if (!(error instanceof ExpressionError)) throw error;
    return { source, ours: "error", test: `[${source}].size() == 1` };
  }
  return { source, ours: "value", test: `dyn(${source}) == dyn(${literal(source, object)})` };
}

describeReal("CEL, compared with kube-apiserver's admission policies", () => {
  let cluster: Cluster;
  let api: ReturnType<typeof clientOf>;
  let etcd: Etcd;
  let dir: string;

  beforeAll(async () => {
    dir = await mkdtemp(join(tmpdir(), "watchpost-policies-"));
    etcd = await startEtcd(dir);
    const gates = ["--feature-gates=ValidatingAdmissionPolicy=true", `--runtime-config=${GROUP}=true`];
    const storage = `--etcd-servers-overrides=admissionregistration.k8s.io/validatingadmissionpolicies#${etcd.url}`;
    cluster = await startCluster({ flags: MINOR < 30 ? [storage, ...gates] : [storage] });
    api = clientOf(cluster.connection);
  });
  afterAll(async () => {
    await cluster?.close();
    await etcd?.kill();
    await rm(dir, { recursive: true, force: true });
  });

  /** Each test that holds denies the pod that is named for it. As a variable, one that does not compile fails alone. */
  async function enforce(policyName, tests) {
    const metadata = { name: policyName };
    const spec = {
      matchConstraints: {
        objectSelector: { matchLabels: { policy: policyName } },
        resourceRules: [{ apiGroups: [""], apiVersions: ["v1"], operations: ["CREATE"], resources: ["pods"] }],
      },
      variables: tests.map((expression, i) => ({ name: `case${i}`, expression })),
      validations: tests.map((_, i) => ({ expression: `object.metadata.name != 'case${i}' || !variables.case${i}` })),
    };
    // A server runs its newest libraries in a stored policy, but refuses them in a new one until the next release.
    const policy = JSON.stringify({ apiVersion: GROUP, kind: "ValidatingAdmissionPolicy", metadata, spec });
    const [key, value] = [`/registry/validatingadmissionpolicies/${policyName}`, policy].map((text) =>
      Buffer.from(text).toString("base64"),
    );
    const stored = await fetch(`${etcd.url}/v3/kv/put`, { method: "POST", body: JSON.stringify({ key, value }) });
    expect(stored.status, await stored.text()).toBe(200);
    await api.ok("POST", BINDINGS, { metadata, spec: { policyName, validationActions: ["Deny"] } });
  }

  async function ask(policy, name) {
    const { code, text } = await api.call("POST", `${PODS}?dryRun=All`, podFor(policy, name));
    if (code === 201) return "another value";
    if (text.includes("failed expression")) return "value";
    return text.includes("resulted in error") ? "error" : text;
  }

  async function differences(policy, sources) {
    const cases = [...sources, "true"].map((source) => caseOf(source, podFor(policy, "")));
    await enforce(
      policy,
      cases.map(({ test }) => test),
    );
    await vi.waitFor(async () => expect(await ask(policy, `case${sources.length}`)).toBe("value"), { timeout: 15_000 });
    const found = [];
    for (const [i, { source, ours }] of cases.entries()) {
      const server = await ask(policy, `case${i}`);
      if (server !== ours) found.push(`${source}: ${ours} here, ${server} there`);
    }
    return found;
  }

  it.concurrent.for([
    { library: "comprehensions", since: 32, sources: COMPREHENSIONS },
    { library: "quantities", since: 29, sources: QUANTITIES },
    { library: "lists", since: 29, sources: LISTS },
    { library: "list-extensions", since: 34, sources: LIST_EXTENSIONS },
    { library: "sets", since: 29, sources: SETS },
    { library: "patterns", since: 29, sources: PATTERNS },
  ])("agrees on $library", async ({ library, since, sources }, { expect, skip }) => {
    skip(MINOR < since);
    expect(await differences(library, sources)).toEqual([]);
  });

  it.concurrent("differs where it is known to", async ({ expect }) => {
    const known = [
      // The server judges an integer by how it was written, and we by its value.
      "quantity('1.5Gi').isInteger(): value here, another value there",
      "quantity('1000m').asInteger(): value here, error there",
      "quantity('1').sign(): value here, error there",
      "quantity('1e101').isInteger(): error here, value there",
      "isQuantity('Ei'): value here, another value there",
      // The server checks types when it compiles.
      "[1, 0.5].max(): value here, error there",
    ];
    expect(
      await differences(
        "known",
        known.map((line) => line.split(": ")[0]),
      ),
    ).toEqual(known);
  });
});
