import { normalPath, valuesAt } from "./field-path.ts";
import { isObject, isRawNumber, valueAt } from "./json.ts";
import { fieldTerms, type Selectors } from "./selection.ts";
import type { KubeObject } from "./types.ts";

/** A selector that does not follow the Kubernetes grammar. */
export class SelectorError extends Error {
  override readonly name = "SelectorError";
}

export type { Selectors };
export type Matcher = (object: KubeObject) => boolean;

export interface LabelTerm {
  key: string;
  operator: "in" | "notin" | "exists" | "absent" | ">" | "<";
  values: string[];
}

export interface FieldTerm {
  field: string;
  equals: boolean;
  value: string;
}

const LABEL_NAME = /^[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$/;
const DNS_SUBDOMAIN = /^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;
const LABEL_TOKEN = /!=|==|[=!(),<>]|[^=!(),<> \t\r\n]+/g;
const SYMBOL = /^[=!(),<>]/;
const PATH_FORMS = "Write fields with dots, and a list's items as [0], [NAME] or [*], then =, == or !=";

/** Parses `app=web,tier in (a,b),!canary,rank>2`. */
export function parseLabelSelector(selector: string): LabelTerm[] {
  const tokens: string[] = selector.match(LABEL_TOKEN) ?? [];
  let at = 0;
  const fail = (problem: string): never => {
    throw new SelectorError(`invalid label selector ${JSON.stringify(selector)}: ${problem}`);
  };
  const expected = (what: string): never =>
    fail(`expected ${what}, found ${at < tokens.length ? JSON.stringify(tokens[at]) : "the end"}`);
  const take = (token: string): boolean => tokens[at] === token && ++at > 0;
  const word = (): string => (SYMBOL.test(tokens[at] ?? ",") ? "" : (tokens[at++] ?? ""));
  const value = (): string => {
    const text = word();
    return text === "" || LABEL_NAME.test(text) ? text : fail(`${JSON.stringify(text)} is not a valid label value`);
  };
  const valueSet = (): string[] => {
    if (!take("(")) expected('"("');
    const values = [value()];
    while (take(",")) values.push(value());
    // The server reads commas in pairs, and wants a value after a pair.
    let lastCommas = 0;
    while (tokens[at - 1 - lastCommas] === ",") lastCommas++;
    if (lastCommas > 0 && lastCommas % 2 === 0) expected('a value after ",,"');
    return take(")") ? values : expected('"," or ")"');
  };
  const term = (): LabelTerm => {
    const absent = take("!");
    const key = word() || expected("a label key");
    if (!isLabelKey(key)) fail(`${JSON.stringify(key)} is not a valid label key`);
    if (absent) return { key, operator: "absent", values: [] };
    if (at === tokens.length || tokens[at] === ",") return { key, operator: "exists", values: [] };
    if (take("=") || take("==")) return { key, operator: "in", values: [value()] };
    if (take("!=")) return { key, operator: "notin", values: [value()] };
    if (take("in")) return { key, operator: "in", values: valueSet() };
    if (take("notin")) return { key, operator: "notin", values: valueSet() };
    const operator = take(">") ? ">" : take("<") ? "<" : expected("=, !=, in, notin, > or <");
    const bound = value();
    return int64(bound) === undefined ? fail(`${operator} needs an integer`) : { key, operator, values: [bound] };
  };

  if (tokens.length === 0) return [];
  const terms = [term()];
  while (take(",")) terms.push(term());
  return at === tokens.length ? terms : expected('","');
}

function isLabelKey(key: string): boolean {
  const slash = key.indexOf("/");
  if (slash >= 0 && (slash > 253 || !DNS_SUBDOMAIN.test(key.slice(0, slash)))) return false;
  return LABEL_NAME.test(key.slice(slash + 1));
}

function int64(text: string): bigint | undefined {
  if (!/^[-+]?\d+$/.test(text)) return undefined;
  const number = BigInt(text);
  return BigInt.asIntN(64, number) === number ? number : undefined;
}

function matchesLabel(object: KubeObject, { key, operator, values }: LabelTerm): boolean {
  const label = valueAt(object.metadata?.labels, [key]);
  if (typeof label !== "string") return operator === "notin" || operator === "absent";
  if (operator === "exists" || operator === "absent") return operator === "exists";
  if (operator === "in" || operator === "notin") return values.includes(label) === (operator === "in");
  const number = int64(label);
  const bound = BigInt(values[0] ?? 0);
  return number !== undefined && (operator === ">" ? number > bound : number < bound);
}

/** Parses `status.phase!=Running,spec.nodeName=a`. In a value, `\` escapes `\`, `,` and `=`. */
export function parseFieldSelector(selector: string): FieldTerm[] {
  const fail = (problem: string): never => {
    throw new SelectorError(`invalid field selector ${JSON.stringify(selector)}: ${problem}`);
  };
  return fieldTerms(selector).map((term) => {
    const [, field = "", operator, value = ""] =
      /^(.*?)(!=|==|=)(.*)$/s.exec(term) ?? fail(`${JSON.stringify(term)} needs =, == or !=`);
    if (field.trim() === "") fail(`${JSON.stringify(term)} names no field`);
    if (field.includes("\\")) fail("a field's name takes no backslash: write plain dots");
    const path = normalPath(field.trim()) ?? fail(`${JSON.stringify(field)} is not a path. ${PATH_FORMS}`);
    if (!/^(?:\\[\\,=]|[^\\=])*$/s.test(value)) fail("in a value, write \\\\, \\, and \\= for those characters");
    return { field: path, equals: operator !== "!=", value: value.replace(/\\(.)/gs, "$1") };
  });
}

/** The inverse of `parseFieldSelector`. */
export function formatFieldSelector(terms: readonly FieldTerm[]): string {
  return terms.map((t) => `${t.field}${t.equals ? "=" : "!="}${t.value.replace(/[\\,=]/g, "\\$&")}`).join(",");
}

/** Takes out the spaces that people type around an operator. One may be part of a value, unless one comes before too. */
export function looseFieldSelector(selector: string): string {
  return fieldTerms(selector)
    .map((term) =>
      term.replace(/^([^=]*?)\s(!=|==|=)(.*)$/s, (_, field, operator, value) => field + operator + value.trim()),
    )
    .join();
}

// The server leaves zero values out of its JSON, yet selects on these fields as "false" or "0".
const OMITTED_ZEROS = new Map([
  ["Pod spec.hostNetwork", "false"],
  ["Node spec.unschedulable", "false"],
  ["Job status.successful", "0"],
]);

// Selectable fields whose name is not their path. The first path that holds a value counts.
const FIELD_PATHS = new Map([
  ["Event source", ["source.component", "reportingComponent"]],
  ["Job status.successful", ["status.succeeded"]],
]);

function textOf(value: unknown): string {
  return isRawNumber(value) ? value.rawJSON : isObject(value) ? JSON.stringify(value) : String(value ?? "");
}

/** Where a path has several values, `=` asks for one that is equal, and `!=` for none. */
function matchesField(object: KubeObject, { field, equals, value }: FieldTerm): boolean {
  const known = `${object.kind} ${field}`;
  const aliased = FIELD_PATHS.get(known)?.flatMap((path) => valuesAt(object, path));
  const found = aliased?.filter(Boolean).slice(0, 1) ?? valuesAt(object, field);
  const values = found.length > 0 ? found : [OMITTED_ZEROS.get(known)];
  const isEqual = (each: unknown): boolean => textOf(each) === value;
  return values.some((each) => isEqual(each) || (Array.isArray(each) && each.some(isEqual))) === equals;
}

/**
 * Turns selectors into a test on objects. A field selector may name any path.
 *
 * @example
 * const failing = compileSelectors({ labelSelector: "app=web", fieldSelector: "status.phase!=Running" });
 * pods.filter(failing);
 */
export function compileSelectors({ labelSelector = "", fieldSelector = "" }: Selectors): Matcher {
  const labels = parseLabelSelector(labelSelector);
  const fields = parseFieldSelector(fieldSelector);
  return (object) => labels.every((t) => matchesLabel(object, t)) && fields.every((t) => matchesField(object, t));
}
