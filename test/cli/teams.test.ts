import { expect } from "vitest";
import { pod } from "../support/objects.ts";
import { testAlone as test } from "../support/scenario.ts";
import { commandFor } from "./run.ts";

test("makes a token that the other commands work with, lists it and revokes it", async ({ worker, cluster, k8s }) => {
  for (const key of ["shop/web", "bank/vault"]) k8s.create(pod(key));
  await cluster.watch({ resource: "*" }, "all");
  const run = commandFor(worker);
  const create = ["token", "create", "shop", "-n", "shop", "-w", "all", "--expires", "2d"];
  const asTeam = commandFor({ ...worker, token: (await run(create)).stdout.trim() });
  const [again, list, doctor, get, status, ownDoctor, ownList] = await Promise.all([
    ...[create, ["token", "list"], ["doctor"]].map((args) => run(args)),
    ...[["get", "all"], ["status"], ["doctor"], ["token", "list"]].map((args) => asTeam(args)),
  ]);
  expect(again.stderr).toContain('there is a token "shop" already');
  expect(list.stdout).toMatch(/^shop +read +all +all +shop +20/m);
  expect(doctor.stdout).toMatch(/warn +token shop: It expires at/);
  expect(get.stdout).toMatch(/^KIND +NAMESPACE +NAME +AGE\nPod +shop +web +\S+\n$/);
  expect(status.stdout).toMatch(/\/all +\* \(3 kinds, 2 skipped\) +live +1 .*\n$/);
  expect([ownDoctor.code, ownList.stderr]).toEqual([0, expect.stringContaining("only WATCHPOST_TOKEN")]);
  await run(["token", "revoke", "shop"]);
  expect((await asTeam(["status"])).stderr).toContain("does not accept this token");
});

test("applies sets and tokens from a file, and prunes no member", async ({ worker, cluster, k8s }) => {
  k8s.fail({ resource: "nodes" }, { type: "status", status: 403 }, { times: Number.POSITIVE_INFINITY });
  const apply = (tokens: string) => {
    const hook = `{ url: "${cluster.server}", watches: [all.pods, all.later.example.com] }`;
    const input = `clusters: { ${cluster.name}: { watches: { all: { resource: "*" } }, webhooks: { hook: ${hook} } } }\ntokens: ${tokens}`;
    return commandFor(worker)(["apply", "--prune", "-f", "-"], { input });
  };
  expect((await apply("{ ci: { access: write }, old: {} }")).stdout).toMatch(/token ci created\n.*once: wp_/);
  expect((await apply("{ ci: { access: write } }")).stdout.split("\n")).toEqual([
    ...[`watch ${cluster.name}/all unchanged`, `webhook ${cluster.name}/hook unchanged`],
    ...["token ci unchanged", "token old deleted", ""],
  ]);
  expect((await apply("{ ci: { namespace: [shop] } }")).stderr).toMatch(
    /stdin:2.*tokens\.ci\.namespace: unknown field/,
  );
  expect((await commandFor(worker)(["doctor"])).stdout).toMatch(/warn +watch all: It leaves out nodes\./);
});
