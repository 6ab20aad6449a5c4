import * as fc from "fast-check";
import { expect, it } from "vitest";
import { columnsOf, duration, statusOf } from "../../src/display/columns/index.ts";
import { SAMPLES } from "./samples.ts";

const pods = SAMPLES["/api/v1/namespaces/default/pods"];
const pod = (more: object) => ({ apiVersion: "v1", kind: "Pod", metadata: {}, ...more });

it.each([
  [
    "ErrImagePull",
    pod({ status: { phase: "Running", containerStatuses: [{ state: { waiting: { reason: "ErrImagePull" } } }] } }),
  ],
  ["OOMKilled", pod(pods["oom-killed"])],
  ["Init:CrashLoopBackOff", pod(pods["init-crashing"])],
  ["Terminating", pod({ ...pods.well, metadata: { deletionTimestamp: "2026-01-01T00:00:00Z" } })],
  ["2/3 ready", { spec: { replicas: 3 }, status: { readyReplicas: 2 } }],
  ["NotReady", { status: { conditions: [{ type: "Ready", status: "False" }] } }],
  ["", { status: { phase: {}, conditions: "odd" } }],
])("sums up a state as %j", (status, object) => {
  expect(statusOf(object)).toBe(status);
});

it("writes an age as kubectl does", () => {
  const seconds = [-5, 0, 119, 330, 600, 3 * 3600 + 60, 26 * 3600, 50 * 3600, 9 * 86_400, 731 * 86_400];
  expect(seconds.map((n) => duration(n * 1000)).join(" ")).toBe("<invalid> 0s 119s 5m30s 10m 3h1m 26h 2d2h 9d 2y1d");
});

it("gives a cell for any object and any printer column", () => {
  const jsonPath = fc.string({ unit: fc.constantFrom(..."ab.[]?()@=<'\"*:-1\\") });
  const property = fc.property(jsonPath, fc.jsonValue(), (jsonPath, value) => {
    const columns = columnsOf({ group: "", version: "v1", kind: "Pod" }, [{ name: "X", type: "string", jsonPath }]);
    const cells = columns.map(({ cell }) => cell({ a: value, spec: value, status: value }, 0));
    expect(cells.filter((cell) => cell !== null && typeof cell === "object")).toEqual([]);
  });
  fc.assert(property, { seed: 1 });
});
