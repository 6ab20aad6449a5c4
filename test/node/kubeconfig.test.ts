import { mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { afterAll, afterEach, expect, it, vi } from "vitest";
import { stringify } from "yaml";
import { freePort } from "../../scripts/cluster/free-port.ts";
import { fromCluster, fromKubeconfig } from "../../src/node/index.ts";
import { serveFetch } from "../../src/serve/http-bridge.ts";
import { toDnsLabel } from "../../src/serve/local-cluster.ts";

const TOKEN = "s3cr3t";
const dir = mkdtempSync(join(tmpdir(), "kubeconfig-"));
const echo = await serveFetch((request) => new Response(request.headers.get("authorization")));
afterAll(() => echo.close());
afterEach(() => vi.unstubAllEnvs());

function save(content, name = crypto.randomUUID()) {
  writeFileSync(join(dir, name), content);
  return join(dir, name);
}

const config = (user = { token: TOKEN }, cluster = {}) => ({
  "current-context": "dev",
  contexts: [{ name: "dev", context: { cluster: "c", user: "u" } }],
  clusters: [{ name: "c", cluster: { server: echo.url, ...cluster } }],
  users: [{ name: "u", user }],
});
const yaml = (...args) => stringify(config(...args));
const plugin = (code) => ({ exec: { command: process.execPath, args: ["-e", code] } });
const sent = async (connection) => (await connection.fetch(connection.server, {})).text();

it.each([
  ["a byte order mark", `\ufeff${yaml()}`],
  ["UTF-16, as PowerShell writes it", Buffer.from(`\ufeff${yaml().replaceAll("\n", "\r\n")}`, "utf16le")],
  ["big-endian UTF-16", Buffer.from(`\ufeff${yaml()}`, "utf16le").swap16()],
  ["no-break spaces", yaml().replaceAll(" ", "\u00a0")],
  ["a Markdown fence", `\`\`\`yaml\n${yaml()}\`\`\`\n`],
  ["blank lines", `\n\n${yaml().replaceAll("\n", "\n\n")}`],
  ["JSON indented with tabs", JSON.stringify(config(), null, "\t")],
  ["a newline after the token", yaml({ token: `${TOKEN}\n` })],
  ["a relative token file", save(`${TOKEN}\r\n`, "token") && yaml({ tokenFile: "token" })],
  ["a token beside a missing token file", yaml({ token: TOKEN, tokenFile: "absent" })],
  ["a token beside a newer token file", yaml({ token: "old", tokenFile: "token" })],
  ["a slash after the server", yaml(undefined, { server: `${echo.url}/` })],
])("reads a kubeconfig with %s", async (_, content) => {
  const connection = fromKubeconfig({ file: save(content) });
  expect([connection.server, await sent(connection)]).toEqual([echo.url, `Bearer ${TOKEN}`]);
});

it.each([
  ["broken YAML", `users:\n  token: "${TOKEN}\n x: [`, /not valid YAML or JSON: .* at line \d/],
  ["an unknown alias", `token: *${TOKEN}`, /alias/],
  ["base64", btoa(yaml()), /decode it first/],
  ["an empty file", "", /has no contexts/],
  ["no current context", stringify({ ...config(), "current-context": "" }), /Name one of its contexts: dev/],
  ["a missing user", stringify({ ...config(), users: [] }), /has no user "u"/],
  ["redacted output", yaml({ token: "REDACTED" }), /config view --raw/],
  ["a token broken over lines", yaml({ token: `${TOKEN}\n${TOKEN}` }), /line break/],
  ["a cut-off key", yaml({ "client-key-data": TOKEN }), /"client-key-data" .* PEM/],
  ["a missing authority", yaml({}, { "certificate-authority": "ca.crt" }), /ca.crt: there is no such file/],
  ["a password in the URL", yaml({}, { server: `https://me:${TOKEN}@localhost` }), /no user or password/],
  ["a missing token file", yaml({ tokenFile: "absent" }), /token file .*absent: there is no such file/],
  ["groups with no user", yaml({ token: TOKEN, "as-groups": ["a"] }), /"as-groups" .* needs "as"/],
  [
    "a SOCKS proxy that is down",
    yaml({}, { "proxy-url": `socks5://me:${TOKEN}@127.0.0.1:${await freePort()}` }),
    /fetch failed/,
  ],
  ["a missing plugin", yaml({ exec: { command: "./absent" } }), /absent" was not found/],
  ["a plugin that prints a bare token", yaml(plugin(`console.log("${TOKEN}")`)), /did not print an ExecCredential/],
])("names the cause, and no credential, for %s", async (_, content, cause) => {
  const attempt = async () => sent(fromKubeconfig({ file: save(content) }));
  const error = await attempt().catch((thrown) => thrown);
  expect(error.message).toMatch(cause);
  expect(error.stack).not.toContain(TOKEN);
});

it.each([
  ['"a\u00a0b "', "a\u00a0b "],
  ["0012.50", "0012.50"],
])("sends the password %s as it is written", async (written, password) => {
  const file = save(yaml({ username: "me", password: "HERE" }).replace("HERE", written));
  expect(await sent(fromKubeconfig({ file }))).toBe(`Basic ${Buffer.from(`me:${password}`).toString("base64")}`);
});

it("merges a KUBECONFIG list, where the first file wins and a missing one is passed over", async () => {
  const files = [join(dir, "absent"), save(stringify({ users: config().users })), save(yaml({ token: "second" }))];
  vi.stubEnv("KUBECONFIG", files.join(delimiter));
  expect(await sent(fromKubeconfig())).toBe(`Bearer ${TOKEN}`);
});

it("runs an exec plugin once for requests that start together", async () => {
  const file = save(yaml(plugin("console.log(JSON.stringify({ status: { token: String(process.pid) } }))")));
  const connection = fromKubeconfig({ file });
  const [first, second] = await Promise.all([sent(connection), sent(connection)]);
  expect(first).toMatch(/^Bearer \d+$/);
  expect(second).toBe(first);
});

it.each([true, false])("tells a plugin of the cluster if provideClusterInfo is %s", async (provideClusterInfo) => {
  const { exec } = plugin("console.log(JSON.stringify({ status: { token: btoa(process.env.KUBERNETES_EXEC_INFO) } }))");
  const extension = { audience: "shop", port: 8443 };
  const settings = { "tls-server-name": "api", extensions: [{ name: "client.authentication.k8s.io/exec", extension }] };
  const file = save(yaml({ exec: { ...exec, provideClusterInfo } }, settings));
  const { spec } = JSON.parse(atob((await sent(fromKubeconfig({ file }))).split(" ")[1]));
  expect(spec.cluster).toEqual(
    provideClusterInfo ? { server: echo.url, "tls-server-name": "api", config: extension } : undefined,
  );
});

it("sends its credentials to no other server", async () => {
  const connection = fromKubeconfig({ file: save(yaml(undefined, { server: "https://127.0.0.1" })) });
  await expect(connection.fetch(echo.url, {})).rejects.toThrow(/only for https:\/\/127.0.0.1/);
});

it("says when it is not in a pod", () => {
  vi.stubEnv("KUBERNETES_SERVICE_HOST", "");
  expect(() => fromCluster()).toThrow(/Outside a pod/);
});

it("makes a cluster's name from a context's", () => {
  expect(["Admin@Prod", "gke_shop_eu_1", "…"].map(toDnsLabel)).toEqual(["admin-prod", "gke-shop-eu-1", "default"]);
});
