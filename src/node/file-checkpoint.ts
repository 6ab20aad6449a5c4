import { constants, createReadStream, createWriteStream, existsSync } from "node:fs";
import { appendFile, mkdir, rename, rm } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { createInterface } from "node:readline";
import { pipeline } from "node:stream/promises";
import type { CheckpointStore } from "../informer/checkpoint.ts";
import type { InformerEvent } from "../informer/events.ts";
import type { InformerState, StateUpdate } from "../informer/options.ts";
import { messageOf, need } from "../kube/errors.ts";
import { parseOrUndefined } from "../kube/json.ts";

/** The first line. The objects, pending events and updates follow, one to a line: a whole state may not fit in a string. */
type Header = Omit<InformerState<unknown>, "objects" | "pending"> & { objects: number; pending: number };

const LINES_PER_WRITE = 200;

/**
 * Keeps an informer's state in a file, which only its owner may read. Each informer needs a file of its own.
 *
 * @example
 * const pods = createInformer({ connection, resource: "pods", checkpoint: fileCheckpoint("pods.checkpoint") });
 */
export function fileCheckpoint(path: string): CheckpointStore {
  need(typeof path === "string" && path, "fileCheckpoint needs the path of a file");
  const file = resolve(path);
  return {
    async load() {
      try {
        await mkdir(dirname(file), { recursive: true });
        return existsSync(file) ? await read(file) : undefined;
      } catch (cause) {
        throw new Error(`cannot load the checkpoint ${file}: ${messageOf(cause)}.`);
      }
    },
    async save(state) {
      // One that was left behind would keep its mode.
      await rm(`${file}.new`, { force: true });
      await pipeline(chunksOf(state), createWriteStream(`${file}.new`, { mode: 0o600, flush: true }));
      await rename(`${file}.new`, file);
    },
    // It creates no file: one that was deleted would come back with no header, and for all to read.
    append: (update) =>
      appendFile(file, lineOf(update), { flag: constants.O_WRONLY | constants.O_APPEND, flush: true }),
  };
}

/** Node's line reader also ends a line at U+2028 and U+2029. */
function lineOf(value: unknown): string {
  return `${JSON.stringify(value).replaceAll("\u2028", "\\u2028").replaceAll("\u2029", "\\u2029")}\n`;
}

function* chunksOf({ objects, pending, updates = [], ...rest }: InformerState<unknown>): Generator<string> {
  const header: Header = { ...rest, objects: objects.length, pending: pending.length };
  const values = [header, ...objects, ...pending, ...updates];
  for (let at = 0; at < values.length; at += LINES_PER_WRITE) {
    yield values
      .slice(at, at + LINES_PER_WRITE)
      .map(lineOf)
      .join("");
  }
}

async function read(file: string): Promise<InformerState<unknown> | undefined> {
  const values: unknown[] = [];
  for await (const line of createInterface({ input: createReadStream(file) })) {
    if (line.trim()) values.push(parseOrUndefined(line.trim()));
  }
  if (values.length === 0) return undefined;
  const header = values.shift() as Header | undefined;
  // A crash may have cut the last update short. No handler had heard of it.
  if (values.at(-1) === undefined) values.pop();
  const updates = values.splice((header?.objects ?? 0) + (header?.pending ?? 0)) as StateUpdate<unknown>[];
  const isWhole = values.every(Boolean) && updates.every((update) => Array.isArray(update?.events));
  if (!header || header.objects + header.pending !== values.length || !isWhole) {
    throw new Error("it is damaged, or not a checkpoint. Delete it to start from a list");
  }
  const pending = values.splice(header.objects) as InformerEvent<unknown>[];
  return { ...header, objects: values, pending, updates };
}
