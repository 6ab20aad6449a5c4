import { readFileSync } from "node:fs";
import { expect } from "vitest";
import { FIELD_CODES, PROBLEM_CODES, Refusal } from "../../../worker/base/refusal.ts";
import { Problem } from "../../../worker/routes/http/problem.ts";
import { READ_TOKEN, test } from "../../support/scenario.ts";
import { startTestWorker } from "../../support/worker.ts";

const DOCS = readFileSync(new URL("../../../docs/reference/api.md", import.meta.url), "utf8");
const DOCUMENTED = new Map(
  [...DOCS.matchAll(/^\| `([A-Z]\w+)` +\| (\d{3}) /gm)].map(([, code, n]) => [code, Number(n)]),
);

test("has the same codes in the docs and in the OpenAPI schema", async ({ worker }) => {
  const { properties, required } = (await worker.api("GET", "/openapi.json")).body.components.schemas.Problem;
  expect(required).toContain("code");
  expect(properties.code.enum).toEqual(PROBLEM_CODES);
  expect([...DOCUMENTED.keys()]).toEqual(PROBLEM_CODES);
  for (const code of FIELD_CODES) expect(DOCS).toContain(`\`${code}\``);
});

test("gives each status the code that the docs name first for it", async () => {
  for (const status of new Set(DOCUMENTED.values())) {
    const { code } = await new Problem(status, "why").toResponse().json();
    expect(code).toBe([...DOCUMENTED].find(([, each]) => each === status)[0]);
  }
});

test("keeps a refusal's own code", async () => {
  const response = Problem.of(new Refusal("unavailable", "why", { code: "Restoring" })).toResponse();
  expect(await response.json()).toMatchObject({ status: 503, code: "Restoring" });
});

test("answers each mistake with its code", async ({ worker, cluster }) => {
  const as = (token: string) => ({ authorization: `Bearer ${token}` });
  const answers = {
    Invalid: await cluster.request("PUT", "/watches/pods", {}),
    Unauthorized: await cluster.request("GET", "", undefined, as("not-the-token")),
    Forbidden: await cluster.request("DELETE", "", undefined, as(READ_TOKEN)),
    NotFound: await cluster.request("GET", "/watches/absent"),
    NoSuchRoute: await cluster.request("GET", "/nothing"),
    MethodNotAllowed: await worker.api("DELETE", "/v1/clusters"),
  };
  for (const [code, { status, body }] of Object.entries(answers)) {
    expect([status, body.code]).toEqual([DOCUMENTED.get(code), code]);
  }
});

test("tells an unknown field from a bad one", async ({ cluster }) => {
  const { body } = await cluster.request("PUT", "/watches/pods", { resource: 1, colour: "red" });
  expect(body.errors.map(({ path, code }) => [path, code])).toEqual([
    [["resource"], undefined],
    [["colour"], "UnknownField"],
  ]);
});

test("tells a private URL from any other bad one", async ({ onTestFinished }) => {
  const strict = await startTestWorker({ settings: { WATCHPOST_ALLOW_PRIVATE_URLS: "false" } });
  onTestFinished(() => strict.close());
  const codeOf = async (server: string) =>
    (await strict.api("PUT", "/v1/clusters/prod?dryRun=true", { server })).body.errors[0].code;
  expect(await codeOf(strict.url)).toBe("PrivateUrl");
  expect(await codeOf("nowhere")).toBeUndefined();
});
