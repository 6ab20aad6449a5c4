import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex, utf8ToBytes } from "@noble/hashes/utils.js";
import { parseOrUndefined } from "../../src/kube/json.ts";
import { isMemberOf } from "../../src/kube/sets.ts";
import { joinKey, qualifiedName } from "../../src/kube/types.ts";
import {
  type Clue,
  compileClue,
  compileExpression,
  compileTemplate,
  type Expression,
  type Parts,
  stepsTaken,
  type Variables,
} from "../expression/index.ts";
import type { Row } from "../log/index.ts";
import { ALERT_VARIABLES, type AlertSettings, WHEN_VARIABLES } from "../settings/index.ts";
import type { Cache } from "./cache.ts";
import type { WatchInfo } from "./context.ts";
import type { Group } from "./instances.ts";

export type OnError = (setting: "when" | "since" | "groupBy" | "summary", error: unknown, row: Row) => void;

/** How objects were grouped before the settings changed, and whether one of those groups still `keeps` an object. */
export interface FormerGrouping {
  groupBy?: string | undefined;
  wasSet: boolean;
  keeps(id: string, row: Row): boolean;
}

const LONGEST_LABEL = 1000;
const CHARACTERS_PER_STEP = 100;
/** What it takes to hash a group's name, and to store it. */
const GROUP_STEPS = 200;

/** An alert's expressions, compiled. */
export class Rule {
  readonly #watch: string;
  readonly #onError: OnError;
  readonly #when: Expression;
  readonly #mayHold: Clue;
  readonly #groupBy: Expression | undefined;
  readonly #former: (FormerGrouping & { expression: Expression | undefined })[];
  readonly #summary: ((variables: Variables) => Parts) | undefined;
  readonly #since: Expression | undefined;
  readonly usesOwner: boolean;
  /** Whether its condition is about a change, and so holds for no time. */
  readonly isOfChanges: boolean;
  /** The kinds that it has read as `ownerObject`. */
  readonly ownerKinds = new Set<string>();
  /** Counts its work. */
  steps = 0;
  /** Counts the objects that it could not rule out by their text. */
  parsed = 0;

  constructor(settings: AlertSettings, onError: OnError, former: FormerGrouping[] = []) {
    const { when, groupBy, summary } = settings;
    const compile = (source?: string): Expression | undefined =>
      source === undefined ? undefined : compileExpression(source, ALERT_VARIABLES);
    this.#watch = settings.watch;
    this.#onError = onError;
    this.#when = compileExpression(when, WHEN_VARIABLES);
    this.#since = compile(settings.since);
    this.isOfChanges = this.#when.uses.includes("oldObject");
    this.#mayHold = compileClue(when);
    this.#groupBy = compile(groupBy);
    this.#former = former.map((grouping) => ({ ...grouping, expression: compile(grouping.groupBy) }));
    this.#summary = summary ? compileTemplate(summary) : undefined;
    this.usesOwner = [this.#when, this.#groupBy, ...this.#former.map(({ expression }) => expression)].some(
      (expression) => expression?.uses.some((name) => name.startsWith("owner")),
    );
  }

  /** The group of an object for which the condition holds. */
  judge(cache: Cache, watch: WatchInfo, row: Row): Group | undefined {
    if (row.type === "deleted" || !this.#mayHold(cache.body(watch, row))) return undefined;
    this.parsed++;
    this.steps += row.size / CHARACTERS_PER_STEP;
    return this.#evaluate("when", this.#when, cache, watch, row) ? this.groupOf(cache, watch, row) : undefined;
  }

  /** An instance that is firing keeps its objects under new settings, since their trouble is not over. */
  groupOf(cache: Cache, watch: WatchInfo, row: Row): Group {
    for (const { expression, wasSet, keeps } of this.#former) {
      const group = this.#group(
        expression && this.#evaluate(undefined, expression, cache, watch, row),
        wasSet,
        watch,
        row,
      );
      if (keeps(group.id, row)) return group;
    }
    const value = this.#groupBy && this.#evaluate("groupBy", this.#groupBy, cache, watch, row);
    return this.#group(value, isMemberOf(this.#watch, watch.record.name), watch, row);
  }

  /** Since when an object has been as it is, by its own word. Where that cannot be told, it is long ago. */
  since(cache: Cache, watch: WatchInfo, row: Row): number {
    const value = this.#since && String(this.#evaluate("since", this.#since, cache, watch, row));
    const times: unknown[] = [parseOrUndefined(value) ?? value].flat();
    return Math.max(0, ...times.map((time) => Date.parse(String(time)) || 0));
  }

  summarise(variables: Variables, row: Row): Parts | undefined {
    try {
      return this.#summary?.(variables);
    } catch (error) {
      return void this.#onError("summary", error, row);
    }
  }

  /** Where `groupBy` fails, the object is a group of its own, so the alert still goes out. */
  #group(value: unknown, isOfSet: boolean, { record: { resource } }: WatchInfo, row: Row): Group {
    const member = isOfSet && resource ? qualifiedName(resource) : "";
    const label = value === undefined ? joinKey(member, joinKey(row.namespace, row.name)) : String(value);
    this.steps += GROUP_STEPS;
    return {
      id: bytesToHex(sha256(utf8ToBytes(label))).slice(0, 24),
      label: label.slice(0, LONGEST_LABEL).toWellFormed(),
    };
  }

  /** The failure of an expression that is no `setting` any more is not counted. */
  #evaluate(
    setting: "when" | "since" | "groupBy" | undefined,
    expression: Expression,
    cache: Cache,
    watch: WatchInfo,
    row: Row,
  ): unknown {
    const object = cache.object(watch, row);
    const uses = (name: string): boolean => expression.uses.includes(name);
    if (uses("ownerObject")) this.ownerKinds.add(cache.ownerOf(object).kind);
    const variables = {
      object,
      owner: uses("owner") && cache.ownerOf(object),
      ownerObject: uses("ownerObject") && cache.ownerObject(object),
      oldObject: uses("oldObject") && cache.oldObject(watch, row),
    };
    try {
      const value = expression(variables);
      if (setting === "when" && typeof value !== "boolean" && value !== null) throw new Error("it must give a bool");
      return value ?? undefined;
    } catch (error) {
      return void (setting && this.#onError(setting, error, row));
    } finally {
      this.steps += stepsTaken();
    }
  }
}
