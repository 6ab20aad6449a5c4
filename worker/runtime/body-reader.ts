import type { BodyReader } from "../../src/kube/client.ts";

/** The default reader hands over 4 KB at a time. */
const BUFFER_BYTES = 32 * 1024;
/** A quiet stream waits with no more than this, since a cluster can have over a thousand. */
const QUIET_BYTES = 4 * 1024;
/** How much a burst's chunks may gather for one read. */
const GATHER_BYTES = 128 * 1024;
/** A read that takes less than this has found its bytes waiting. It is also the longest that a burst's reads gather. */
const BRIEF_MS = 2;
/** A burst is this many brief reads in a row, each of them less than half full. */
const BURST_READS = 64;

/** The buffer for gathered chunks, while no stream uses it. A new one for each read would be as much garbage as the burst. */
let spare: ArrayBuffer | undefined;

/**
 * Reads a response in workerd, into one buffer. A watch sends each event as a chunk, and a read gives one chunk and
 * costs as much as the event's storing does. So once a response shows a burst, its chunks are gathered.
 */
export function openReader(body: ReadableStream<Uint8Array>): BodyReader {
  let reader = body.getReader({ mode: "byob" });
  let buffer = new ArrayBuffer(QUIET_BYTES);
  let puller: Puller | undefined;
  let wasBrief = false;
  let streak = 0;
  let lent: ArrayBuffer | undefined;
  return {
    async cancel() {
      await Promise.all([reader.cancel(), puller?.cancel()]);
    },
    async read() {
      spare ??= lent;
      lent = undefined;
      if (!puller && streak >= BURST_READS) {
        reader.releaseLock();
        const [kept, pulled] = body.tee();
        reader = kept.getReader({ mode: "byob" });
        puller = new Puller(pulled);
      }
      puller?.start();
      if (wasBrief) await puller?.wait(BRIEF_MS);
      const askedAt = Date.now();
      // A read that may wait gets the small buffer.
      const gathered = puller && puller.lead > BUFFER_BYTES ? new Uint8Array(takeSpare(), 0, puller.lead) : undefined;
      const result = await reader.read(gathered ?? new Uint8Array(buffer));
      if (result.done) return { done: true };
      const { length } = result.value;
      const size = puller || length >= QUIET_BYTES ? BUFFER_BYTES : QUIET_BYTES;
      if (gathered) lent = result.value.buffer as ArrayBuffer;
      else buffer = result.value.buffer as ArrayBuffer;
      if (buffer.byteLength !== size) buffer = new ArrayBuffer(size);
      wasBrief = Date.now() - askedAt < BRIEF_MS;
      streak = wasBrief && length < BUFFER_BYTES / 2 ? streak + 1 : 0;
      if (puller) puller.lead -= length;
      return result;
    },
  };
}

function takeSpare(): ArrayBuffer {
  const buffer = spare ?? new ArrayBuffer(GATHER_BYTES + BUFFER_BYTES);
  spare = undefined;
  return buffer;
}

/**
 * Makes chunks collect in one branch of a tee, by reading the other and throwing the bytes away. A pipe and
 * `readAtLeast` do that with no JavaScript for each chunk. On the branch that is kept, `readAtLeast` would hold back
 * a burst's last events until more came.
 */
class Puller {
  readonly #reader: ReadableStreamBYOBReader;
  #buffer = new ArrayBuffer(BUFFER_BYTES);
  /** How many bytes it is ahead of the other branch. The tee holds the difference, so it is kept small. */
  lead = 0;
  #running = false;
  #wake: (() => void) | undefined;

  constructor(branch: ReadableStream<Uint8Array>) {
    const { readable, writable } = new IdentityTransformStream();
    // The other branch reports a failure.
    branch.pipeTo(writable).catch(() => {});
    this.#reader = readable.getReader({ mode: "byob" });
  }

  /** Pulls until enough waits in the other branch, or the response has ended. */
  start(): void {
    if (this.#running) return;
    this.#running = true;
    void this.#run()
      .catch(() => {})
      .then(() => {
        this.#running = false;
        this.#wake?.();
      });
  }

  /** Resolves when it stops, or after `ms`. One run can outlast any number of waits, so they leave nothing on it. */
  wait(ms: number): Promise<void> {
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, ms);
      this.#wake = () => {
        clearTimeout(timer);
        resolve();
      };
    });
  }

  cancel(): Promise<void> {
    return this.#reader.cancel();
  }

  async #run(): Promise<void> {
    while (this.lead < GATHER_BYTES) {
      const { done, value } = await this.#reader.readAtLeast(BUFFER_BYTES, new Uint8Array(this.#buffer));
      if (done) return;
      this.#buffer = value.buffer as ArrayBuffer;
      this.lead += value.length;
    }
  }
}
