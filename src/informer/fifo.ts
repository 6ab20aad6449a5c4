/** A first-in, first-out queue. An array's `shift` and a set's first element both grow slow with length. */
export interface Fifo<T> {
  push(item: T): void;
  shift(): T | undefined;
  /** If it is longer than `length`, drops all that is not wanted. */
  keepUnder(length: number, wanted: (item: T) => boolean): void;
}

export function createFifo<T>(): Fifo<T> {
  let front: T[] = [];
  let back: T[] = [];
  return {
    push: (item) => back.push(item),
    shift() {
      if (!front.length) [front, back] = [back.reverse(), front];
      return front.pop();
    },
    keepUnder(length, wanted) {
      if (front.length + back.length > length) [front, back] = [front.filter(wanted), back.filter(wanted)];
    },
  };
}
