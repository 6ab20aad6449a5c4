import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { fileCheckpoint } from "../../src/node/index.ts";
import { pod } from "../support/objects.ts";
import { temporaryFolder } from "../support/worker.ts";

const objects = Array.from({ length: 450 }, (_, n) => pod(`p${n}`, { spec: { text: "é\n\r\u2028\u2029😀" } }));
const state = {
  version: 1,
  scope: {},
  checkpoints: [["", { latest: "7" }]],
  objects,
  pending: [{ type: "added", object: objects[0] }],
  updates: [],
};

async function saved() {
  const file = join(await temporaryFolder(), "new", "folder", "pods");
  const checkpoint = fileCheckpoint(file);
  expect(await checkpoint.load()).toBeUndefined();
  await checkpoint.save(state);
  return { file, checkpoint, edit: (change) => writeFileSync(file, change(readFileSync(file, "utf8"))) };
}

it("gives back what was saved, from a file that only its owner may read", async () => {
  const { file, checkpoint } = await saved();
  writeFileSync(`${file}.new`, "", { mode: 0o644 });
  await checkpoint.save(state);
  expect([await checkpoint.load(), statSync(file).mode & 0o777]).toEqual([state, 0o600]);
});

it("reads a file that an editor has saved", async () => {
  const { checkpoint, edit } = await saved();
  edit((text) => `\ufeff${text.replaceAll("\n", "\r\n\r\n")}`);
  expect(await checkpoint.load()).toEqual(state);
});

it("keeps the last state when a save breaks off", async () => {
  const { checkpoint } = await saved();
  await expect(checkpoint.save({ ...state, objects: [...objects, 1n] })).rejects.toThrow();
  expect(await checkpoint.load()).toEqual(state);
});

it.each([
  ["lacks a line", (text) => text.replace(/.*\n$/, "")],
  ["ends within a line", (text) => text.slice(0, -9)],
  ["is something else", () => "secret"],
])("refuses a file that %s", async (_, damage) => {
  const { file, checkpoint, edit } = await saved();
  edit(damage);
  await expect(checkpoint.load()).rejects.toThrow(`cannot load the checkpoint ${file}: it is damaged`);
});
