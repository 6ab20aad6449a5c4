import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { once } from "node:events";
import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { connect, createServer as createTcpServer } from "node:net";
import { basename, dirname, join } from "node:path";
import { pipeline } from "node:stream";
import { KubeConfig } from "@kubernetes/client-node";
import { afterAll, beforeAll, expect, it, onTestFinished, vi } from "vitest";
import { fromCluster, fromKubeconfig } from "../../src/node/index.ts";
import { type Cluster, describeReal, startCluster } from "../support/real-cluster.ts";
import { temporaryFolder } from "../support/worker.ts";

const whoAmI = async (connection) => (await userOf(connection))?.username;

async function userOf({ server, fetch }) {
  const response = await fetch(`${server}/apis/authentication.k8s.io/v1/selfsubjectreviews`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: "{}",
  });
  return (await response.json()).status.userInfo;
}

function record(channel) {
  const messages = [];
  const listener = (message) => messages.push(message);
  subscribe(channel, listener);
  onTestFinished(() => void unsubscribe(channel, listener));
  return messages;
}

describeReal("a connection to a cluster with a private authority", () => {
  let cluster: Cluster;
  beforeAll(async () => {
    cluster = await startCluster({ ownAuthority: true });
  });
  afterAll(() => cluster?.close());

  function connectAs(user, settings = {}) {
    const file = join(dirname(cluster.caFile), "other-kubeconfig");
    const clusters = [
      { name: "c", cluster: { server: cluster.server, "certificate-authority": "ca.crt", ...settings } },
    ];
    const contexts = [{ name: "x", context: { cluster: "c", user: "u" } }];
    writeFileSync(file, JSON.stringify({ clusters, contexts, users: [{ name: "u", user }] }));
    return fromKubeconfig({ file, context: "x" });
  }

  it("takes a KubeConfig, and reuses its HTTP/1.1 connections", async () => {
    const config = new KubeConfig();
    config.loadFromFile(cluster.kubeconfig);
    const connection = fromKubeconfig(config);
    const opened = record("undici:client:connected");
    for (let i = 0; i < 20; i++) expect(await whoAmI(connection)).toBe("admin");
    expect(opened.length).toBeLessThanOrEqual(2);
    expect(opened[0].socket.alpnProtocol).not.toBe("h2");
  });

  it("streams a watch with no body timeout, until it is aborted", async () => {
    const requests = record("undici:request:create");
    const abort = new AbortController();
    const url = `${cluster.server}/api/v1/namespaces?watch=1&resourceVersion=0`;
    const { body } = await fromKubeconfig({ file: cluster.kubeconfig }).fetch(url, { signal: abort.signal });
    const reader = body.getReader();
    expect(Buffer.from((await reader.read()).value).toString()).toContain('"ADDED"');
    expect(requests[0].request.bodyTimeout).toBe(0);
    abort.abort();
    await expect(reader.closed).rejects.toThrow(/abort/);
  });

  it("does not trust the server without its authority", async () => {
    const connection = connectAs({ token: cluster.adminToken }, { "certificate-authority": undefined });
    await expect(whoAmI(connection)).rejects.toMatchObject({ cause: { code: "UNABLE_TO_VERIFY_LEAF_SIGNATURE" } });
  });

  it("presents a client certificate from relative paths", async () => {
    const { certFile, keyFile } = await cluster.clientCertificate("holder", "team");
    const user = { "client-certificate": basename(certFile), "client-key": basename(keyFile) };
    expect(await whoAmI(connectAs(user))).toBe("holder");
  });

  it("follows an exec plugin whose certificate changes", async () => {
    const answer = join(await temporaryFolder(), "answer");
    const connection = connectAs({ exec: { command: "cat", args: [answer] } });
    for (const name of ["first", "second"]) {
      const { certFile, keyFile } = await cluster.clientCertificate(name, "team");
      const [clientCertificateData, clientKeyData] = [certFile, keyFile].map((file) => readFileSync(file, "utf8"));
      const status = { clientCertificateData, clientKeyData, expirationTimestamp: "2000-01-01T00:00:00Z" };
      writeFileSync(answer, JSON.stringify({ status }));
      expect(await whoAmI(connection)).toBe(name);
    }
  });

  it("goes through the kubeconfig's proxy", async () => {
    const { host, hostname, port } = new URL(cluster.server);
    const tunnels = [];
    const proxy = createServer().on("connect", (request, client) => {
      tunnels.push(request.url);
      client.write("HTTP/1.1 200 OK\r\n\r\n");
      pipeline(client, connect(Number(port), hostname), client, () => {});
    });
    await once(proxy.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void proxy.close());
    const settings = { "proxy-url": `http://127.0.0.1:${proxy.address().port}` };
    const opened = record("undici:client:connected");
    expect(await whoAmI(connectAs({ token: cluster.adminToken }, settings))).toBe("admin");
    expect(tunnels).toEqual([host]);
    expect(opened.map(({ socket }) => socket.alpnProtocol)).not.toContain("h2");
  });

  it("checks tls-server-name through a SOCKS proxy, which finds the host", async () => {
    const hosts = [];
    const proxy = createTcpServer(async (client) => {
      await once(client, "data");
      client.write(Buffer.of(5, 0));
      const [request] = await once(client, "data");
      hosts.push(`${request.subarray(5, -2)}`);
      client.write(Buffer.of(5, 0, 0, 1, 0, 0, 0, 0, 0, 0));
      pipeline(client, connect(Number(new URL(cluster.server).port), "127.0.0.1"), client, () => {});
    });
    await once(proxy.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void proxy.close());
    const settings = { server: "https://behind.invalid", "proxy-url": `socks5://127.0.0.1:${proxy.address().port}` };
    const as = (name) => whoAmI(connectAs({ token: cluster.adminToken }, { ...settings, "tls-server-name": name }));
    expect([await as("localhost"), hosts]).toEqual(["admin", ["behind.invalid"]]);
    await expect(as("other")).rejects.toMatchObject({ cause: { code: "ERR_TLS_CERT_ALTNAME_INVALID" } });
  });

  it("impersonates with groups, a UID and extras", async () => {
    const [groups, extra] = [["a, b", "équipe"], { "example.com/scopes": ["read", "write"] }];
    const user = { token: cluster.adminToken, as: "田中é", "as-uid": "7", "as-groups": groups, "as-user-extra": extra };
    expect(await userOf(connectAs(user))).toEqual({
      username: "田中é",
      uid: "7",
      groups: [...groups, "system:authenticated"],
      extra,
    });
  });

  it("follows a pod's token when it is rotated", async () => {
    const root = await temporaryFolder();
    const mount = join(root, "var/run/secrets/kubernetes.io/serviceaccount");
    mkdirSync(mount, { recursive: true });
    copyFileSync(cluster.caFile, join(mount, "ca.crt"));
    vi.stubEnv("KUBERNETES_SERVICE_HOST", "127.0.0.1").stubEnv("KUBERNETES_SERVICE_PORT", new URL(cluster.server).port);
    const connection = fromCluster({ root });
    vi.unstubAllEnvs();
    for (const name of ["old", "new"]) {
      writeFileSync(join(mount, "token"), await cluster.serviceAccountToken({ name, rules: [] }));
      expect(await whoAmI(connection)).toBe(`system:serviceaccount:default:${name}`);
    }
  });
});
