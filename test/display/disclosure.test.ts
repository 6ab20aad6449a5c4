import { expect, it } from "vitest";
import { describeChanges, wordChange } from "../../src/display/changes.ts";
import { mask } from "../../src/display/credentials.ts";

const POD = { apiVersion: "v1", kind: "Pod" };
const CONFIG_MAP = { apiVersion: "v1", kind: "ConfigMap" };
const CUSTOM = { apiVersion: "gateway.networking.k8s.io/v1", kind: "Widget" };

const words = (disclosure, kind, before, after) =>
  describeChanges({ ...kind, ...before }, { ...kind, ...after }, 100, disclosure).changes.map((each) =>
    wordChange(each),
  );

const join = (...pieces: string[]) => pieces.join("");
const url = (password: string) => join("postgres://app:", password, "@db/shop");
const privateKey = (body: string) =>
  ["BEGIN", "END"].map((edge) => `-----${edge} RSA PRIVATE KEY-----`).join(`\n${body}\n`);

it.for([
  ["a variable", POD, (x) => ({ spec: { containers: [{ name: "app", env: [{ name: "A", value: x }] }] } })],
  ["arguments", POD, (x) => ({ spec: { containers: [{ name: "app", args: ["-p", x], command: [x] }] } })],
  ["a probe", POD, (x) => ({ spec: { probe: { httpGet: { path: x, httpHeaders: [{ name: "A", value: x }] } } } })],
  ["a volume's options", POD, (x) => ({ spec: { volumes: [{ csi: { volumeAttributes: { name: x } } }] } })],
  ["a container's last words", POD, (x) => ({ status: { containerStatuses: [{ state: { a: { message: x } } }] } })],
  ["an annotation", POD, (x) => ({ metadata: { annotations: { image: x } } })],
  ["a template's annotation", POD, (x) => ({ spec: { template: { metadata: { annotations: { labels: x } } } } })],
  ["a field that is not known", POD, (x) => ({ spec: { novelty: x } })],
  ["data with the name of a safe field", CONFIG_MAP, (x) => ({ data: { image: x, name: x }, binaryData: { type: x } })],
  ["a custom spec", CUSTOM, (x) => ({ spec: { image: x, labels: { a: x }, deep: [[{ a: [x] }]] } })],
  ["a custom status", CUSTOM, (x) => ({ status: { phase: x, conditions: [{ type: "Ready", message: x }] } })],
  ["the key of a custom list", CUSTOM, (x) => ({ spec: { logins: [{ key: x, on: true }] } })],
  [
    "a value that is nested deeply",
    CUSTOM,
    (x) => ({ spec: JSON.parse(`${'{"a":'.repeat(200)}"${x}"${"}".repeat(200)}`) }),
  ],
])("by default names %s and does not show it, whether it changed, came or went", ([, kind, objectWith]) => {
  const [old, now] = [objectWith("sesame-1"), objectWith("sesame-2")];
  const scalars = Object.fromEntries(Object.keys(now).map((field) => [field, 1]));
  for (const [before, after] of [
    [old, now],
    [{}, now],
    [old, {}],
    [scalars, now],
  ]) {
    const said = words("safe", kind, before, after);
    expect(said).not.toEqual([]);
    expect(said.join()).not.toContain("sesame");
  }
});

it("shows the image and resources of a new container, and names its variables", () => {
  const proxy = {
    name: "proxy",
    args: ["--login", "sesame"],
    env: [{ name: "KEY", value: "sesame" }],
    image: "envoy:1.30",
    resources: { limits: { memory: "64Mi" } },
  };
  expect(words("safe", POD, { spec: { containers: [] } }, { spec: { containers: [proxy] } })).toEqual([
    "spec.containers[proxy].image: (none) → envoy:1.30",
    "spec.containers[proxy].name: (none) → proxy",
    "spec.containers[proxy].args added",
    "spec.containers[proxy].env[KEY].name: (none) → KEY",
    "spec.containers[proxy].env[KEY].value added",
    "spec.containers[proxy].resources.limits.memory: (none) → 64Mi",
  ]);
});

it("shows a custom resource's numbers, booleans, labels and the state of its conditions", () => {
  const widget = (n) => ({
    metadata: { labels: { tier: `t${n}` } },
    spec: { size: n, on: n === 1, pin: 1000 + n },
    status: { conditions: [{ type: "Ready", status: n === 1 ? "True" : "False" }] },
  });
  expect(words("safe", CUSTOM, widget(1), widget(2))).toEqual([
    "spec.size: 1 → 2",
    "spec.on: true → false",
    "spec.pin changed",
    "metadata.labels.tier: t1 → t2",
    "status.conditions[Ready].status: True → False",
  ]);
});

it("shows which Secret a pod uses", () => {
  const spec = (name) => ({ spec: { volumes: [{ name: "tls", secret: { secretName: name } }] } });
  expect(words("safe", POD, spec("a"), spec("b"))).toEqual(["spec.volumes[tls].secret.secretName: a → b"]);
});

it.for([
  ["a variable's name", (x) => ({ env: [{ name: "DB_PASSWORD", value: x }] })],
  ["a field's name", (x) => ({ apiKey: x, PGPASSWORD: x, "tls.key": x })],
  ["the name of what holds it", (x) => ({ credentials: { admin: x }, tokens: [x] })],
  ["the flag before it", (x) => ({ args: ["--token", x, `--client-secret=${x}`], run: `login --password ${x}` })],
  ["a name in a file", (x) => ({ a: `host=db\npassword = ${x} and more\n`, b: `requirepass ${x}` })],
  ["a name in JSON or XML", (x) => ({ a: JSON.stringify({ db: { password: x } }), b: `<password>${x}</password>` })],
  ["a name above it in YAML", (x) => ({ a: `token: |\n  ${x}\n`, b: `- name: API_TOKEN\n  value: ${x}\n` })],
  ["a name far before it", (x) => ({ a: `${"a".repeat(300)} secret=${"b".repeat(300)}${x}` })],
  ["its place in a URL", (x) => ({ a: url(x), b: url(`a/@${x}`), c: `https://a.example/?sig=${x}` })],
  ["its place in a MySQL address", (x) => ({ a: join("app:", x, "@tcp(db:3306)/shop") })],
  ["being in a private key", (x) => ({ a: privateKey(`aaaa\n${x}\nbbbb`) })],
  ["a token's form", (x) => ({ a: join("gh", "p_", x, "a".repeat(30)), b: join("Bearer ", x, "a".repeat(20)) })],
  ["a token's form in a key", (x) => ({ [join("xox", "b-", x, "a".repeat(30))]: 1 })],
])("masks a credential that is known by %s", ([, specWith]) => {
  for (const before of [{ spec: specWith("sesame1") }, {}]) {
    const said = words("masked", CUSTOM, before, { spec: specWith("sesame2") });
    expect(said).not.toEqual([]);
    expect(said.join()).not.toContain("sesame");
  }
});

it("shows the rest of a text in which a credential is masked", () => {
  const file = (n) => ({ data: { file: `${privateKey(`key${n}`)}\nlevel: ${n}\n\nurl: ${url(`sesame${n}`)}${n}` } });
  expect(words("masked", CONFIG_MAP, file(1), file(2))).toEqual([
    "data.file line 2 changed",
    "data.file line 4: level: 1 → level: 2",
    `data.file line 6: url: ${url("[hidden]")}1 → url: ${url("[hidden]")}2`,
  ]);
});

it.for([
  'Error: secret "db" not found',
  "secretName: db\ntoken_ttl: 30\nbypass: on",
  "docker-pullable://registry.example:5000/web@sha256:0123",
  "https://social.example/@team",
])("finds no credential in %j", (text) => {
  expect(mask(text)).toBe(text);
});

it("shows no value of a Secret but where all is shown", () => {
  const change = (disclosure) =>
    words(disclosure, { kind: "Secret" }, { data: { a: "b2xk" } }, { data: { a: "bmV3" } });
  expect(["safe", "masked", "all"].flatMap(change)).toEqual([
    "data.a changed",
    "data.a changed",
    "data.a: b2xk → bmV3",
  ]);
});

it("cuts two long values down to where they differ", () => {
  const image = (tag) => `${"registry.example/".repeat(20)}web:${tag}`;
  expect(wordChange({ path: "image", before: image(1), after: image(2) }, 36)).toBe(
    "image: … example/web:1 → … example/web:2",
  );
});

it.for([" ", "a", "a=", "a ", "://a:", "name: ", "-----BEGIN PRIVATE KEY", "\n", "eyJ"])(
  "masks a password behind a megabyte of %j",
  (piece) => {
    const filler = piece.repeat(2 ** 20 / piece.length);
    const file = (n) => ({ data: { file: `${filler}\npassword=sesame${n}` } });
    expect(words("masked", CONFIG_MAP, file(1), file(2))).toEqual([expect.stringMatching(/ line \d+ changed$/)]);
  },
);

it.each([
  ['{"args":["--password","hunter2","-v"]}', '{"args":["--password",[hidden]'],
  ["args:\n- --password\n- hunter2\n- -v", "args:\n- --password\n[hidden]\n- -v"],
  ['  "--token",\n  "hunter2"', '  "--token",\n  [hidden]'],
  ["- --password-file\n- /etc/p", "- --password-file\n- /etc/p"],
  ["- --token\n- --verbose", "- --token\n- --verbose"],
])("masks the item that follows a credential's flag in %j", (text, masked) => {
  expect(mask(text)).toBe(masked);
});
