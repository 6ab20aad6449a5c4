import { expect, it } from "vitest";
import { diagnose } from "../../src/cli/doctor/kubernetes.ts";
import { examineWebhook } from "../../src/cli/doctor/webhooks.ts";

const HEALTHY = {
  phase: "idle",
  pending: 2,
  lastError: null,
  missingWatches: [],
  missingAlerts: [],
  deadLetters: 0,
  filterErrors: 0,
};
const examine = (status, settings = {}) =>
  examineWebhook("prod", { name: "alerts", ...settings, status: { ...HEALTHY, ...status } });

it.each([
  ["filter", { filter: "a" }, /failed on 1 event\. [^.]*the event is left out\.$/],
  ["once", { once: { key: "a" } }, /failed on 1 event\. [^.]*still sent, but only one for each object[^.]*\.$/],
  ["message", { message: "a" }, /failed on 1 event\. [^.]*sent with the default text\.$/],
])("says what became of an event whose %s failed", (setting, alone, summary) => {
  const all = { filter: "a", once: { key: "a" }, message: "a" };
  expect(examine({ filterErrors: 1, lastFilterErrorSetting: setting }, all)[0].summary).toMatch(summary);
  expect(examine({ filterErrors: 1 }, alone)[0].summary, "once it is changed").toMatch(/1 event\.$/);
});

it.each(["InvalidSettings", "PrivateUrl"])("does not blame the receiver for a webhook disabled by %s", (reason) => {
  expect(examine({ phase: "disabled", lastError: { reason, message: "Do this." } })).toEqual([
    { level: "problem", reason, summary: expect.not.stringContaining("410"), remedy: ["Do this."] },
  ]);
});

it("sends the owner of an invalid watch to its settings", () => {
  const error = { reason: "Invalid", message: "drop: must be a JSON Pointer" };
  expect(diagnose(error, { name: "prod" }, { isLocal: true, watch: { name: "pods" } })).toMatchObject({
    summary: expect.stringContaining("cannot run with its settings"),
    detail: error.message,
    remedy: expect.arrayContaining([expect.stringContaining("apply the watch again")]),
  });
});

it.each([
  ["Unreachable", /among those of --context/],
  ["Timeout", /credential plugin/],
])("has a remedy for one of several contexts that fails with %s", (reason, remedy) => {
  const cluster = { name: "dev", binding: "KUBECONFIG_CLUSTER_dev" };
  expect(diagnose({ reason, message: "" }, cluster, { isLocal: true }).remedy.join()).toMatch(remedy);
});
