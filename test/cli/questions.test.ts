import { readFileSync } from "node:fs";
import { expect } from "vitest";
import { now } from "../support/handles.ts";
import { deployment } from "../support/objects.ts";
import { testAlone as test } from "../support/scenario.ts";
import { commandFor } from "./run.ts";

test("answers where and count-by, and takes no failure for an empty answer", async ({ worker, cluster, k8s }) => {
  const run = (...args: string[]) => commandFor(worker)(args);
  k8s.create(deployment("shop/web", { spec: { replicas: 3 }, metadata: { labels: { team: "a" } } }));
  k8s.create(deployment("bank/pay", { spec: { replicas: 1 } }));
  await cluster.watch({ resource: "deployments" });
  const at = await now();
  k8s.patch("deployments", "shop/web", { spec: { replicas: 0 } });
  await cluster.records("updated shop/web");
  const [named, inOne, fleet, counted, typo, partly, history, byType, none, byOwner] = await Promise.all([
    run("get", "deploy", "--where", "object.spec.replicas > 0", "-o", "name"),
    run("get", "deploy", "-n", "shop", "-o", "name"),
    run("get", "deploy", "--all-clusters", "--at", at, "--where", "object.spec.replicas > 1", "-o", "name"),
    run("get", "deploy", "--count-by", "object.kind"),
    run("get", "deploy", "--where", "object.spec.replica > 0"),
    run("get", "deploy", "--count-by", "object.metadata.labels.team", "-o", "json"),
    run("history", "--where", "object.spec.replicas < oldObject.spec.replicas"),
    run("history", "--count-by", "type"),
    run("history", "--where", "object.spek.a"),
    run(
      "get",
      "deploy",
      "--count-by",
      /--count-by '(.*ownerReferences.*)'/.exec(readFileSync("docs/guides/questions.md", "utf8"))[1],
    ),
  ]);
  expect(named.stdout).toBe("bank deployment.apps/pay\n");
  expect(inOne.stdout).toBe("deployment.apps/web\n");
  expect(fleet.stdout).toBe(`${cluster.name} shop deployment.apps/web\n`);
  expect(counted.stdout).toBe("COUNT   VALUE\n2       Deployment\n");
  expect(typo).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/failed on 2 objects.*column 12: no such key: replica/),
  });
  expect(JSON.parse(partly.stdout)).toEqual({ counts: [{ value: "a", count: 1 }] });
  expect(partly).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(/^warning: the expression failed on 1 object/),
  });
  expect(byOwner.stdout).toMatch(/1 +bank\/pay\n1 +shop\/web/);
  expect(history.stdout).toContain("spec.replicas: 3 → 0");
  expect(byType.stdout).toBe("COUNT   VALUE\n1       updated\n");
  expect(none).toMatchObject({ code: 1, stderr: expect.stringContaining("failed on 1 change") });
});
