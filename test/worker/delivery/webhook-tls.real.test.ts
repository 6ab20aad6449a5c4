import { readFileSync } from "node:fs";
import { expect, onTestFinished } from "vitest";
import {
  createAuthority,
  issueCertificate,
  type KeyPair,
  sharedAuthority,
} from "../../../scripts/cluster/certificates.ts";
import { eventually } from "../../support/handles.ts";
import { pod } from "../../support/objects.ts";
import { describeReal } from "../../support/real-cluster.ts";
import { startReceiver } from "../../support/receiver.ts";
import { testAlone as test } from "../../support/scenario.ts";
import { temporaryFolder } from "../../support/worker.ts";

async function startHttpsReceiver(authority: KeyPair) {
  const { certFile, keyFile } = await issueCertificate(authority, await temporaryFolder(), "/CN=receiver");
  const receiver = await startReceiver({ tls: { cert: readFileSync(certFile), key: readFileSync(keyFile) } });
  onTestFinished(receiver.close);
  return receiver;
}

// The global set-up puts the shared authority in NODE_EXTRA_CA_CERTS.
describeReal("a receiver on HTTPS", () => {
  test("gets signed events when NODE_EXTRA_CA_CERTS has its authority", async ({ cluster, k8s }) => {
    const receiver = await startHttpsReceiver(await sharedAuthority());
    await cluster.watch();
    const hook = await cluster.webhook({ url: receiver.url, secret: receiver.secret });
    k8s.delete(k8s.create(pod("web")));

    await hook.reaches({ origin: expect.stringMatching(/^https:/), delivered: 2, failures: 0 });
    expect(receiver.summary()).toEqual(["added default/web", "deleted default/web"]);
  });

  test("gets nothing while its certificate is not trusted, and the error says so", async ({ cluster, k8s }) => {
    const untrusted = await startHttpsReceiver(await createAuthority(await temporaryFolder()));
    await cluster.watch();
    const hook = await cluster.webhook({ url: untrusted.url, retrySeconds: [3600] });
    k8s.create(pod("web"));
    const { lastError } = await hook.reaches({ phase: "retrying", pending: 1 });

    const error = { reason: "TlsError", message: expect.stringMatching(/certificate.*trust|trust.*certificate/) };
    expect(lastError).toMatchObject(error);
    expect(await hook.post("/test")).toMatchObject({ ok: false, status: null, error });
    expect(untrusted.requests).toEqual([]);

    const trusted = await startHttpsReceiver(await sharedAuthority());
    await hook.patch({ url: trusted.url, secret: trusted.secret });
    await eventually(() => expect(trusted.summary()).toEqual(["added default/web"]));
  });
});
