import { isNewGeneration } from "../../src/kube/generation.ts";
import { equal, parseExact, parsePointer, valueAt } from "../../src/kube/json.ts";
import type { KubeObject } from "../../src/kube/types.ts";
import type { Log } from "../log/log.ts";
import type { EventType, Header } from "../log/row.ts";
import type { WebhookSettings } from "../settings/webhook.ts";
import { compileExpression, type Expression, type Variables } from "./cel/expression.ts";
import type { NoteReason } from "./notes.ts";
import type { Once } from "./once.ts";

export interface Candidate {
  type: EventType;
  row: Header;
  time: number;
}

/** Parses the objects of an event when they are first asked for. */
function variablesOf(log: Log, type: string, row: number, old: number): () => Variables {
  const parse = (seq: number): unknown => parseExact(log.read(seq)?.body ?? "null");
  let variables: Variables | undefined;
  return () => {
    variables ??= { type, object: parse(row), oldObject: type === "updated" ? parse(old) : null };
    return variables;
  };
}

/** Decides which events a webhook wants. */
export class Filter {
  readonly #settings: WebhookSettings;
  readonly #log: Log;
  readonly #filter: Expression | undefined;
  readonly #onceKey: Expression | undefined;
  readonly #paths: string[][];

  constructor(settings: WebhookSettings, log: Log) {
    const { filter, once, trigger } = settings;
    this.#settings = settings;
    this.#log = log;
    this.#filter = filter === undefined ? undefined : compileExpression(filter);
    this.#onceKey = once?.key === undefined ? undefined : compileExpression(once.key);
    this.#paths = Array.isArray(trigger) ? trigger.map(parsePointer) : [];
  }

  /** Whether it has to read objects, which takes far longer than reading their headers. */
  get isCostly(): boolean {
    return this.#settings.trigger !== "any" || this.#filter !== undefined || this.#onceKey !== undefined;
  }

  /** Returns the setting that leaves an event out, if any does. `onError` hears of an expression that failed. */
  judge({ type, row, time }: Candidate, history: Once, onError: (error: unknown) => void): NoteReason | undefined {
    const { types, trigger, once } = this.#settings;
    if (!types.includes(type)) return "types";
    const variables = variablesOf(this.#log, type, row.seq, row.prev);
    if (type === "updated" && trigger !== "any" && !this.#triggers(variables())) return "trigger";
    const evaluate = (expression: Expression): unknown => {
      const bound = variables();
      try {
        const value = expression(bound);
        if (expression === this.#filter && typeof value !== "boolean") throw new Error("the filter must give a bool");
        return value;
      } catch (error) {
        onError(error);
        return undefined;
      }
    };
    if (this.#filter && evaluate(this.#filter) !== true) return "filter";
    if (!once) return undefined;
    // A key that fails counts as one value of its own, so the alert still goes out.
    const key = this.#onceKey && evaluate(this.#onceKey);
    const identity = `${row.uid || `${row.watch} ${row.namespace}/${row.name}`} ${typeof key} ${key}`;
    return history.claim(identity, time, once.seconds) ? undefined : "once";
  }

  #triggers({ object, oldObject }: Variables): boolean {
    if (oldObject === null) return true;
    if (this.#settings.trigger === "generation") return isNewGeneration(oldObject as KubeObject, object as KubeObject);
    return this.#paths.some((path) => !equal(valueAt(oldObject, path), valueAt(object, path)));
  }
}
