import { expect, it } from "vitest";
import { describeGaps, whenOf } from "../../src/display/events.ts";
import { insertByTime, lateSearches } from "../../src/display/late.ts";

const at = (time: string) => `2026-01-31T${time}.000Z`;
const format = (time: string) => time.slice(11, 16);
const gap = (watch: string, from: string, to?: string) => ({ watch, from: at(from), to: to ? at(to) : null });

it.each([
  [{}, "10:06"],
  [{ happenedAfter: at("10:04:00") }, "between 10:04 and 10:06"],
  [{ happenedAfter: at("10:04:00"), happenedAt: at("10:05:00") }, "10:05"],
  [{ happenedAfter: at("10:06:00") }, "10:06"],
])("says when a change with %j happened", (data, words) => {
  expect(whenOf({ type: "updated", time: at("10:06:30"), data }, format)).toBe(words);
});

it("joins the gaps of one outage, and keeps those of others apart", () => {
  const gaps = [
    gap("nodes", "11:00:00"),
    gap("all.pods", "10:04:00", "10:06:00"),
    gap("all.secrets", "10:04:40", "10:07:00"),
    gap("nodes", "10:04:10", "10:06:10"),
    gap("all.pods", "10:07:10", "10:07:20"),
  ];
  expect(describeGaps(gaps, format)).toEqual([
    "the watches all (2 kinds), nodes did not see the cluster from 10:04 to 10:07",
    "the watch all.pods did not see the cluster from 10:07 to 10:07",
    "the watch nodes did not see the cluster from 11:00 until now",
  ]);
});

it("counts the gaps that it does not list", () => {
  const gaps = Array.from({ length: 12 }, (_, n) => gap("pods", `${10 + n}:00:00`, `${10 + n}:01:00`));
  const clauses = describeGaps(gaps, format);
  expect([clauses.length, clauses[0]]).toEqual([11, "2 more of these gaps came first, from 10:00 on"]);
});

it("moves a late change back, but not past an event of its own object", () => {
  const entries = [];
  for (const [object, earliest] of [
    ["a", 1],
    ["b", 5],
    ["c", 6],
    ["b", 2],
    ["a", 3],
  ])
    insertByTime(entries, { object, earliest });
  expect(entries.map(({ object, earliest }) => object + earliest)).toEqual(["a1", "a3", "b5", "b5", "c6"]);
});

it("looks for late changes only in the watches that had a gap, each to the end of its own", () => {
  const gaps = [
    gap("early", "09:00:00", "09:10:00"),
    gap("pods", "10:04:00", "10:06:00"),
    gap("new", "10:00:00", "18:00:00"),
  ];
  const watches = gaps.map(({ watch }) => ({ name: watch }));
  const searches = (all) =>
    lateSearches(all, Date.parse(at("10:05:00")), watches).map(({ watch, until }) => [watch, until]);
  expect(searches(gaps)).toEqual([
    ["pods", at("10:07:00")],
    ["new", at("18:01:00")],
  ]);
  expect(searches([gap("all.dropped", "10:00:00")])).toEqual([["all", undefined]]);
  expect(searches([gap("*", "10:00:00", "10:06:00")])).toEqual([[undefined, at("10:07:00")]]);
});
