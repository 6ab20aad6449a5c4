/** A first-in, first-out queue. An array's `shift` and a set's first element both grow slow with length. */
export class Fifo<T> {
  #front: T[] = [];
  #back: T[] = [];

  push(item: T): void {
    this.#back.push(item);
  }

  shift(): T | undefined {
    if (this.#front.length === 0) [this.#front, this.#back] = [this.#back.reverse(), this.#front];
    return this.#front.pop();
  }

  get length(): number {
    return this.#front.length + this.#back.length;
  }

  keep(wanted: (item: T) => boolean): void {
    this.#front = this.#front.filter(wanted);
    this.#back = this.#back.filter(wanted);
  }
}
