import { maskObject } from "../../src/display/disclosure.ts";
import { joinKey, type KubeObject } from "../../src/kube/types.ts";
import { Refusal } from "../base/refusal.ts";
import {
  CHARACTERS_PER_STEP,
  compileExpression,
  compileLabels,
  type Expression,
  ExpressionError,
  stepsTaken,
  type Variables,
} from "../expression/index.ts";
import type { Name } from "../log/index.ts";
import type { Counts, Failures, Question } from "../settings/index.ts";
import { Counter } from "./counter.ts";

/** The steps after which others get the thread, a list's page ends, and a count is refused. Reading an object costs steps too. */
const MOST_STEPS = { turn: 100_000, page: 20_000_000, count: 100_000_000 };
/** To mask an object is this much slower than to parse it. */
const COST_OF_MASKING = 10;

export type Sifted = Failures & { counts?: Counts };

/** Asks `where` and `countBy` of each object or event in a list, and keeps track of the work and of what failed. */
export class Sieve {
  readonly #where: Expression | undefined;
  readonly #countBy: Expression<string[]> | undefined;
  readonly #masked: boolean;
  readonly #counter = new Counter();
  #failed = 0;
  #failure: string | undefined;
  #steps = 0;
  #turnBegan = 0;

  constructor({ where, countBy, masked = false }: Question, variables: string[]) {
    this.#where = where === undefined ? undefined : compileExpression(where, variables);
    this.#countBy = countBy === undefined ? undefined : compileLabels(countBy, variables);
    this.#masked = masked;
  }

  static of(question: Question, variables: string[]): Sieve | undefined {
    return question.where === undefined && question.countBy === undefined ? undefined : new Sieve(question, variables);
  }

  /** An object as the expressions may see it. `size` is the length of its JSON. */
  show(object: unknown, size: number): unknown {
    this.#steps += (size / CHARACTERS_PER_STEP) * (this.#masked ? COST_OF_MASKING : 1);
    return this.#masked && object ? maskObject(object as KubeObject) : object;
  }

  /** Whether it belongs in the list. What is counted is not listed, so a count reads on to the end. */
  passes({ namespace, name }: Name, variables: Variables): boolean {
    if (this.#countBy && this.#steps > MOST_STEPS.count) {
      throw Refusal.ofField(
        "countBy",
        "needs over 100 million steps. Narrow the question, or simplify its expressions",
      );
    }
    let field = "where";
    try {
      const holds = this.#where ? this.#run(this.#where, variables) : true;
      if (typeof holds !== "boolean")
        throw new ExpressionError("it must give true or false. Compare it with something.");
      if (!holds || !this.#countBy) return holds;
      field = "countBy";
      for (const value of new Set(this.#run(this.#countBy, variables))) this.#counter.add(value);
    } catch (error) {
      if (!(error instanceof ExpressionError)) throw error;
      this.#failed++;
      this.#failure ??= `${joinKey(namespace, name)}: ${field}: ${error.placed ?? error.message}`;
    }
    return false;
  }

  get isCounting(): boolean {
    return this.#countBy !== undefined;
  }

  /** Whether the page is to end here, since a request has only so much time. */
  get isSpent(): boolean {
    return !this.#countBy && this.#steps > MOST_STEPS.page;
  }

  /** Whether to give way now. The next turn then begins. */
  endsTurn(): boolean {
    if (this.#steps - this.#turnBegan < MOST_STEPS.turn) return false;
    this.#turnBegan = this.#steps;
    return true;
  }

  /** What it has to say of the page. The next one then begins. */
  endPage(): Sifted {
    const sifted = {
      failed: this.#failed,
      failure: this.#failure,
      counts: this.#countBy && this.#counter.largestFirst(),
    };
    this.#failure = undefined;
    this.#failed = this.#steps = this.#turnBegan = 0;
    return sifted;
  }

  #run<Result>(expression: Expression<Result>, variables: Variables): Result {
    try {
      return expression(variables);
    } finally {
      this.#steps += stepsTaken();
    }
  }
}
