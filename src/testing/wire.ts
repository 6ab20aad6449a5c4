import { type Fault, networkError } from "./faults.ts";
import type { SimulatedRequest } from "./request.ts";

const encoder = new TextEncoder();

/** One response body on its way to the client. Text is made only as it is read, so a huge list takes little memory. */
export class Wire {
  readonly stream: ReadableStream<Uint8Array>;
  closed = false;
  readonly #request: SimulatedRequest;
  readonly #chunkSize: () => number;
  readonly #cut: { type: "hang" | "close" | "break"; afterBytes?: number } | undefined;
  readonly #closeListeners: (() => void)[] = [];
  #controller!: ReadableStreamDefaultController<Uint8Array>;
  #queue: (string | Iterator<string>)[] = [];
  #next = 0;
  #bytes: Uint8Array = new Uint8Array();
  #wanted = false;
  #ended = false;
  #paused = false;

  constructor(request: SimulatedRequest, fault: Fault | undefined, chunkSize: () => number) {
    this.#request = request;
    this.#chunkSize = chunkSize;
    this.#cut = fault?.type === "hang" || fault?.type === "close" || fault?.type === "break" ? fault : undefined;
    this.stream = new ReadableStream<Uint8Array>(
      {
        start: (controller) => {
          this.#controller = controller;
        },
        pull: () => {
          this.#wanted = true;
          this.#flush();
        },
        cancel: () => this.#close(),
      },
      { highWaterMark: 0 },
    );
  }

  write(text: string | Iterator<string>): void {
    if (this.closed || this.#ended) return;
    this.#queue.push(text);
    this.#flush();
  }

  /** Ends the body once the client has read what was written. */
  end(): void {
    this.#ended = true;
    this.#flush();
  }

  /** Fails the body now. What the client has not read is lost. */
  destroy(reason: unknown = networkError("ECONNRESET")): void {
    if (this.closed) return;
    this.#controller.error(reason);
    this.#close();
  }

  setPaused(paused: boolean): void {
    this.#paused = paused;
    this.#flush();
  }

  onClose(listener: () => void): void {
    if (this.closed) listener();
    else this.#closeListeners.push(listener);
  }

  #flush(): void {
    if (!this.#wanted || this.#paused || this.closed) return;
    const allowed = (this.#cut ? (this.#cut.afterBytes ?? 0) : Infinity) - this.#request.bytesSent;
    if (allowed <= 0) {
      if (this.#cut?.type === "break") this.destroy();
      else if (this.#cut?.type === "close") this.#finish();
    } else if (this.#fill()) {
      const size = Math.min(allowed, this.#chunkSize(), this.#bytes.length);
      const chunk = size === this.#bytes.length ? this.#bytes : this.#bytes.slice(0, size);
      this.#bytes = this.#bytes.subarray(size);
      this.#request.bytesSent += size;
      this.#wanted = false;
      this.#controller.enqueue(chunk);
    } else if (this.#ended) this.#finish();
  }

  /** Encodes the next text, if the last is used up. False when there is nothing to send. */
  #fill(): boolean {
    while (this.#bytes.length === 0) {
      const source = this.#queue[this.#next];
      if (source === undefined) {
        this.#queue.length = this.#next = 0;
        return false;
      }
      const step = typeof source === "string" ? { value: source, done: true } : source.next();
      if (step.done) this.#queue[this.#next++] = "";
      this.#bytes = encoder.encode(step.value ?? "");
    }
    return true;
  }

  #finish(): void {
    this.#controller.close();
    this.#close();
  }

  #close(): void {
    this.closed = true;
    this.#queue = [];
    for (const listener of this.#closeListeners.splice(0)) listener();
  }
}
