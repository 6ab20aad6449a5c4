import { readFileSync } from "node:fs";
import { KubeConfig } from "@kubernetes/client-node";
import { expect, it, onTestFinished } from "vitest";
import { fromKubeconfig } from "../../src/node/index.ts";
import { clusterBinding } from "../../src/serve/cluster-binding.ts";
import { serveFetch } from "../../src/serve/http-bridge.ts";
import { USER_AGENT } from "../../src/version.ts";
import { commandFor } from "../cli/run.ts";

async function proxy(status: number, body = "<html>Blocked") {
  const agents = [];
  const { url, close } = await serveFetch(({ headers }) => {
    agents.push(headers.get("user-agent"));
    return new Response(body, { status, headers: { server: "cloudflare" } });
  });
  onTestFinished(close);
  const config = new KubeConfig();
  config.loadFromClusterAndUser({ name: "c", server: url, skipTLSVerify: true }, { name: "u", token: "t" });
  return { url, agents, connection: fromKubeconfig(config), watchpost: commandFor({ url, token: "t" }) };
}

it("has the package's version in its User-Agent", () => {
  expect(USER_AGENT).toBe(`watchpost/${JSON.parse(readFileSync("package.json", "utf8")).version}`);
});

it("sends the User-Agent from the command and from a connection, unless the caller has its own", async () => {
  const { url, agents, connection, watchpost } = await proxy(200);
  await watchpost(["status"]);
  await connection.fetch(url, {});
  await connection.fetch(url, { headers: { "User-Agent": "mine" } });
  expect(agents).toEqual([USER_AGENT, USER_AGENT, "mine"]);
});

it.each([
  [403, "<html>Blocked"],
  [521, "error code: 521"],
  [401, JSON.stringify({ detail: "Sign in" })],
  [530, JSON.stringify({ type: "https://edge.example/1033", status: 530, detail: "Tunnel error" })],
])("has the command name the proxy that answers %i, and not blame the token", async (status, body) => {
  const { url, watchpost } = await proxy(status, body);
  const { stderr } = await watchpost(["status"]);
  expect(stderr).toContain(`"cloudflare" at ${url} answered HTTP ${status}`);
  expect(stderr).not.toMatch(/token|RBAC/i);
});

it("lets the Worker see who answered through serve's connection", async () => {
  const { url, connection } = await proxy(403);
  const { status, headers } = await clusterBinding(connection)(new Request(`${url}/api`));
  expect([status, headers.get("server")]).toEqual([403, "cloudflare"]);
});
