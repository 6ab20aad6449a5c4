import { expect } from "vitest";
import { pod } from "../../support/objects.ts";
import { test, testAlone } from "../../support/scenario.ts";

/** Each expression fails on a pod with no spec. `corrected` and `removed` are merge patches. */
const EXPRESSIONS = [
  {
    setting: "filter",
    failing: { filter: "object.spec.ready" },
    corrected: { filter: "has(object.spec) && object.spec.ready" },
    removed: { filter: null },
    unrelated: { once: { seconds: 1, key: "type" } },
  },
  {
    setting: "once",
    failing: { once: { seconds: 60, key: "object.spec.node" } },
    corrected: { once: { key: "object.metadata.name" } },
    removed: { once: null },
    unrelated: { filter: "true" },
  },
  {
    setting: "message",
    failing: { format: "slack", message: "object.spec.text" },
    corrected: { message: "object.metadata.name" },
    removed: { message: null },
    unrelated: { filter: "true" },
  },
];

const errorOf = ({ lastFilterError, lastFilterErrorSetting }) => [
  lastFilterErrorSetting ?? undefined,
  lastFilterError ?? undefined,
];

async function failOnce(cluster, settings) {
  await cluster.watch();
  const hook = await cluster.webhook(settings);
  cluster.k8s.create(pod("web"));
  await hook.reaches({ filterErrors: 1, pending: 0 });
  return hook;
}

test.for(EXPRESSIONS)("names $setting as what failed, until that setting changes", async (expression, { cluster }) => {
  const hook = await failOnce(cluster, expression.failing);
  const error = errorOf(await hook.status());
  expect(error).toEqual([expression.setting, expect.any(String)]);

  await hook.patch({ timeoutSeconds: 5, ...expression.unrelated });
  expect(errorOf(await hook.status())).toEqual(error);
});

for (const change of ["corrected", "removed"]) {
  test.for(EXPRESSIONS)(`clears the error of $setting when it is ${change}`, async (expression, { cluster }) => {
    const hook = await failOnce(cluster, expression.failing);
    const { status } = await hook.patch(expression[change]);
    expect([...errorOf(status), status.filterErrors]).toEqual([undefined, undefined, 1]);
  });
}

test("sends the default text when message fails, and counts the event as delivered", async ({ cluster }) => {
  const hook = await failOnce(cluster, { format: "slack", message: "object.spec.text" });
  expect(hook.receiver.requests.map(({ body }) => JSON.parse(body).text)).toEqual([expect.stringContaining("web")]);
  expect(await hook.fates("web")).toEqual(["delivered"]);
  expect(await hook.status()).toMatchObject({ delivered: 1, lastFilterErrorSetting: "message" });
});

testAlone(
  "keeps an error through a restart, and brings back none that was cleared",
  async ({ worker, cluster, k8s }) => {
    await cluster.watch();
    const add = (prefix) =>
      Promise.all(EXPRESSIONS.map(({ setting, failing }) => cluster.webhook(failing, `${prefix}-${setting}`)));
    const [failing, corrected] = [await add("failing"), await add("corrected")];
    const errors = (hooks) => Promise.all(hooks.map(async (hook) => errorOf(await hook.status())));
    k8s.create(pod("web"));
    for (const hook of [...failing, ...corrected]) await hook.reaches({ filterErrors: 1, pending: 0 });
    for (const [index, hook] of corrected.entries()) await hook.patch(EXPRESSIONS[index].corrected);
    // Paused, it cannot come by the error anew by judging the event again.
    for (const hook of failing) await hook.patch({ paused: true });
    await worker.restart();

    expect(await errors(failing)).toEqual(EXPRESSIONS.map(({ setting }) => [setting, expect.any(String)]));
    expect(await errors(corrected)).toEqual(Array(3).fill([undefined, undefined]));
  },
);
