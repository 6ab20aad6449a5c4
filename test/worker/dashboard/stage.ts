import type { Browser } from "playwright-core";
import { afterAll, beforeAll, describe, expect, onTestFinished } from "vitest";
import { type Cluster, describeReal, startCluster } from "../../support/real-cluster.ts";
import { startReceiver } from "../../support/receiver.ts";
import { startTestWorker, TEST_TOKEN, type TestWorker } from "../../support/worker.ts";
import { button, lacksChromium, launchChromium, openPage } from "./browser.ts";

export const READ_TOKEN = "token-that-may-only-read";

/** One cluster, one Worker and one browser for the tests of a file. */
export const shared = {} as { cluster: Cluster; worker: TestWorker; browser: Browser };

export function describeDashboard(title: string, tests: () => void) {
  describeReal(title, () => {
    describe.skipIf(lacksChromium())("in Chromium", () => {
      beforeAll(async () => {
        shared.cluster = await startCluster();
        shared.worker = await startTestWorker({ settings: { WATCHPOST_READ_TOKEN: READ_TOKEN } });
        shared.browser = await launchChromium();
      });
      afterAll(async () => {
        await shared.browser?.close();
        await Promise.all([shared.worker?.close(), shared.cluster?.close()]);
      });
      tests();
    });
  });
}

export async function signIn(view: string, { token = TEST_TOKEN, ...options } = {}) {
  const page = await openPage(shared.browser, `${shared.worker.url}/#/${view}`, token, options);
  await page.getByLabel("Token").fill(token);
  await page.keyboard.press("Enter");
  await button(page, "Sign out").waitFor();
  return page;
}

/** Registers the cluster under a name, with a live watch on the namespace of that name. */
export async function register(name: string, resource = "configmaps") {
  const { cluster, worker } = shared;
  const api = (method, path = "", body?) => worker.api(method, `/v1/clusters/${name}${path}`, body);
  const statusOf = async (path) => (await api("GET", path)).body.status;
  const watch = async (watch, resource, settings = {}) => {
    await api("PUT", `/watches/${watch}`, { resource, namespaces: [name], ...settings });
    await expect.poll(() => statusOf(`/watches/${watch}`)).toMatchObject({ phase: "live" });
  };
  await cluster.request("POST", "/api/v1/namespaces", { metadata: { name } });
  await api("PUT", "", { server: cluster.server, token: cluster.adminToken });
  onTestFinished(async () => void (await api("DELETE")));
  await watch("main", resource);
  const path = `/api/v1/namespaces/${name}/${resource}`;
  return {
    api,
    statusOf,
    watch,
    create: (metadata, rest = {}) => cluster.request("POST", path, { metadata, ...rest }),
    patch: (object, patch) => cluster.request("PATCH", `${path}/${object}`, patch),
    kubectl: (...args) => cluster.kubectl("-n", name, ...args),
    untilHolds: (objects) => expect.poll(() => statusOf("/watches/main")).toMatchObject({ objects }),
    /** Adds a webhook on the watch, and gives its receiver. */
    async webhook(webhook, settings = {}, options?) {
      const receiver = await receiverForTest(options);
      const { url, secret } = receiver;
      const { status, text } = await api("PUT", `/webhooks/${webhook}`, {
        url,
        secret,
        watches: ["main"],
        ...settings,
      });
      expect(status, text).toBe(201);
      return receiver;
    },
  };
}

export async function receiverForTest(options?) {
  const receiver = await startReceiver(options);
  onTestFinished(receiver.close);
  return receiver;
}
