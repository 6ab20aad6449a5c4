import { printable } from "../../display/escaped.ts";
import { note } from "./terminal.ts";

const QUIET_MS = 1000;
const LOG_EVERY_MS = 5000;
const CLEAR_LINE = "\r\x1b[K";

/** Progress on standard error: one line that changes on a terminal, an occasional one in a log. Short work shows none. */
export class Progress {
  readonly #startedAt = Date.now();
  #dueAt = this.#startedAt + QUIET_MS;
  #isShowing = false;

  show(text: string): void {
    const now = Date.now();
    if (now < this.#dueAt) return;
    const line = `${text} (${Math.round((now - this.#startedAt) / 1000)} s)`;
    if (process.stderr.isTTY && process.env.TERM !== "dumb") {
      // A line that wraps cannot be cleared.
      process.stderr.write(CLEAR_LINE + printable(line).slice(0, (process.stderr.columns || 80) - 1));
      this.#isShowing = true;
    } else {
      note(line);
      this.#dueAt = now + LOG_EVERY_MS;
    }
  }

  end(): void {
    if (this.#isShowing) process.stderr.write(CLEAR_LINE);
    this.#isShowing = false;
  }
}
