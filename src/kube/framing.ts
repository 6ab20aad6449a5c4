/** Above any object that etcd stores by default: 1.5 MiB, which JSON escapes can make six times as long. */
export const MAX_OBJECT_BYTES = 16 * 1024 * 1024;

const NEWLINE = 0x0a;
const decoder = new TextDecoder();

/** The pieces of one value that spans chunks. It is decoded whole, so no character is ever split. */
export class Fragments {
  readonly #limit: number;
  #parts: Uint8Array[] = [];
  size = 0;

  constructor(limit: number) {
    this.#limit = limit;
  }

  get overflowed(): boolean {
    return this.size > this.#limit;
  }

  add(bytes: Uint8Array): void {
    this.size += bytes.length;
    // Copied, because the reader reuses its buffer.
    if (this.overflowed) this.#parts = [];
    else if (bytes.length > 0) this.#parts.push(new Uint8Array(bytes));
  }

  /** The text so far with `last` appended, or `undefined` if that is over the limit. Starts afresh. */
  take(last?: Uint8Array): string | undefined {
    if (this.size === 0 && last && last.length <= this.#limit) return decoder.decode(last);
    if (last) this.add(last);
    const whole = this.overflowed ? undefined : new Uint8Array(this.size);
    let at = 0;
    for (const part of this.#parts) {
      whole?.set(part, at);
      at += part.length;
    }
    this.#parts = [];
    this.size = 0;
    return whole && decoder.decode(whole);
  }
}

/** Receives the text of one value, or `undefined` in place of one that is too large. */
export type OnValue = (text: string | undefined) => void;

/** Cuts a watch stream into lines, and skips blank ones. */
export class LineSplitter {
  readonly #line: Fragments;
  readonly #onLine: OnValue;
  readonly #limit: number;

  constructor(onLine: OnValue, limit = MAX_OBJECT_BYTES) {
    this.#line = new Fragments(limit);
    this.#onLine = onLine;
    this.#limit = limit;
  }

  push(bytes: Uint8Array): void {
    const last = bytes.lastIndexOf(NEWLINE);
    let start = 0;
    // Searching decoded text is far quicker than searching bytes, so only a line that began earlier is cut as bytes.
    while (start <= last && (this.#line.size > 0 || last - start > this.#limit)) {
      const end = bytes.indexOf(NEWLINE, start);
      this.#emit(this.#line.take(bytes.subarray(start, end)));
      start = end + 1;
    }
    if (start < last) for (const line of decoder.decode(bytes.subarray(start, last)).split("\n")) this.#emit(line);
    if (last + 1 < bytes.length) this.#line.add(bytes.subarray(last + 1));
  }

  #emit(line: string | undefined): void {
    if (line === undefined || /\S/.test(line)) this.#onLine(line);
  }

  /** What followed the last line break: a last line without one, or the start of a line that broke off. */
  rest(): string {
    return this.#line.take() ?? "";
  }
}
