import { systemClock } from "../../src/kube/clock.ts";
import { Deadline } from "../../src/kube/deadline.ts";

/** How long a Durable Object may take over a simple question. */
export const ANSWER_MS = 5000;

/** Settles as a Durable Object's `answer` does, or rejects after `ms`. */
export async function answerWithin<T>(answer: Promise<T>, ms = ANSWER_MS): Promise<T> {
  const deadline = new Deadline(systemClock, ms);
  try {
    return await deadline.race(answer);
  } catch (error) {
    throw deadline.expired ? new Error(`no answer within ${ms / 1000} s`) : error;
  } finally {
    deadline.close();
  }
}
