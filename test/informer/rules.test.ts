import { describe, expect, it } from "vitest";
import { advance, decide, isRestored } from "../../src/informer/reflector/rules.ts";

/** `a@5` is UID `a` at version 5. */
const version = (text) => text && { key: "k", uid: text.split("@")[0], resourceVersion: text.split("@")[1] };

describe("decide", () => {
  it.each([
    ["a new object", "ADDED", "a@11", undefined, {}, "added watch"],
    ["a newer version", "MODIFIED", "a@11", "a@5", {}, "updated watch"],
    ["ADDED for a stored object", "ADDED", "a@11", "a@5", {}, "updated watch"],
    ["MODIFIED for an unknown object", "MODIFIED", "a@11", undefined, {}, "added watch"],
    ["a new version of the same content", "MODIFIED", "a@11", "a@5", { same: true }, "touched"],
    ["a new UID", "ADDED", "b@11", "a@5", {}, "deleted watch, added watch"],
    ["an object at the checkpoint", "ADDED", "a@10", undefined, {}, ""],
    ["a version that is older as a number, and not as text", "MODIFIED", "a@9", "a@5", {}, ""],
    ["a version older than the stored one", "MODIFIED", "a@11", "a@12", {}, ""],
    ["an opaque version that differs", "MODIFIED", "a@x", "a@y", {}, "updated watch"],
    ["an opaque version that is stored", "MODIFIED", "a@x", "a@x", {}, ""],
    ["a deletion at the checkpoint", "DELETED", "a@10", "a@5", {}, "deleted watch"],
    ["a deletion at the stored version", "DELETED", "a@5", "a@5", {}, "deleted watch"],
    ["a deletion older than what is stored", "DELETED", "a@4", "a@5", {}, ""],
    ["the deletion of another UID", "DELETED", "b@11", "a@5", {}, ""],
    ["the deletion of an unknown object", "DELETED", "a@11", undefined, {}, ""],
    ["a listed object that is stored", "LISTED", "a@5", "a@5", {}, "confirmed"],
    ["a listed object from before the checkpoint", "LISTED", "a@3", undefined, {}, "added relist"],
    ["a listed newer version", "LISTED", "a@6", "a@5", {}, "updated relist"],
    ["a listed older version", "LISTED", "a@4", "a@5", {}, "updated rewind"],
    ["a listed new UID", "LISTED", "b@6", "a@5", {}, "deleted relist, added relist"],
    ["other content under one version after a restore", "LISTED", "a@5", "a@5", { rewound: true }, "updated rewind"],
    ["the same content after a restore", "LISTED", "a@5", "a@5", { rewound: true, same: true }, "confirmed"],
    ["other content with no version", "LISTED", "@", "@", {}, "updated relist"],
    ["the same content with no version", "LISTED", "@", "@", { same: true }, "confirmed"],
  ])("judges %s", (_, type, seen, stored, { same = false, rewound }, expected) => {
    const known = { stored: version(stored), checkpoint: { resourceVersion: "10", rewound }, sameContent: () => same };
    const changes = decide({ type, entry: version(seen) }, known);
    expect(changes.map((change) => `${change.type} ${change.cause ?? ""}`.trim()).join(", ")).toBe(expected);
  });
});

describe("advance", () => {
  it.each([
    ["moves to a change", ["10", "10"], "MODIFIED", "11", ["11", "11"]],
    ["never moves back", ["10", "10"], "BOOKMARK", "9", ["10", "10"]],
    ["ignores a missing version", ["10", "10"], "ADDED", "", ["10", "10"]],
    ["stays behind a deletion", ["10", "10"], "DELETED", "11", ["10", "11"]],
    ["stays behind deletions that share a version", ["10", "11"], "DELETED", "11", ["10", "11"]],
    ["passes a deletion at the next one", ["10", "11"], "DELETED", "12", ["11", "12"]],
    ["passes a deletion at a bookmark", ["10", "11"], "BOOKMARK", "11", ["11", "11"]],
    ["takes no first version from an object", [], "ADDED", "11", [undefined, undefined]],
    ["takes a first version from a bookmark", [], "BOOKMARK", "11", ["11", "11"]],
    ["follows opaque versions", ["y", "y"], "MODIFIED", "x", ["x", "x"]],
  ])("%s", (_, [resourceVersion, latest], type, seen, expected) => {
    const next = advance({ resourceVersion, latest, listedAt: 1 }, type, seen);
    expect([next.resourceVersion, next.latest, next.listedAt]).toEqual([...expected, 1]);
  });
});

it.each([
  ["1200", "1001", true],
  ["1200", "999", true],
  ["9007199254740993", "9007199254740992", true],
  ["1200", "1200", false],
  ["999", "1200", false],
  ["1200", undefined, false],
  ["b", "a", false],
])("with the checkpoint at %s, a server at %s is restored: %s", (latest, server, restored) =>
  expect(isRestored({ latest }, server)).toBe(restored),
);
