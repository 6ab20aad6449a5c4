/** Kubernetes' JSONPath, as the API server reads it for a printer column. Where the server fails, nothing is found. */
import { isObject, isRawNumber, isRecord } from "../../kube/json.ts";

type Step = (values: unknown[]) => unknown[];

const FIELD = /^\.((?:\\.|[^\s.,[\]$@{}\\])*)/;
const DESCENT = /^\.\.(?=(\w)?)/;
const FILTER = /^\[\?\(((?:'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|[^'")])*)\)\]/;
const BRACKETS = /^\[([^\]]*)\]/;
const SLICE = /^(-?\d+)?(:(-?\d+)?)?(?::(-?\d+)?)?$/;
const COMPARISON = /^([^!<>=]+)(==|!=|<=|>=|<|>)(.+)$/;
const STRING = /^(['"])(.*)\1$/;

function fail(): never {
  throw new RangeError("the path does not fit the object");
}

const childrenOf = (value: unknown): unknown[] => (isObject(value) && !isRawNumber(value) ? Object.values(value) : []);
const itemsOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : fail());

function field(name: string): Step {
  if (name === "*") return (values) => values.flatMap(childrenOf);
  const key = name.replaceAll("\\", "");
  return (values) => values.flatMap((value) => (isRecord(value) && Object.hasOwn(value, key) ? [value[key]] : []));
}

/** Each value and all within it, parents first. A stack of its own, since objects nest deeper than calls can. */
function descend(values: unknown[]): unknown[] {
  const found = new Set<unknown>();
  for (const pending = values.toReversed(); pending.length > 0; ) {
    const value = pending.pop();
    const children = found.has(value) ? [] : childrenOf(value);
    if (children.length > 0) found.add(value);
    for (const child of children.reverse()) pending.push(child);
  }
  return [...found];
}

function slice(text: string): Step {
  const [, start = "0", colon, end, stride = "1"] = SLICE.exec(text) ?? fail();
  const pick = (items: unknown[]): unknown[] => {
    const position = (index: string): number => Number(index) + (Number(index) < 0 ? items.length : 0);
    const from = position(start);
    const to = colon ? position(end ?? `${items.length}`) : from + 1;
    if (from !== to && (from < 0 || from > to || to > items.length || Number(stride) <= 0)) fail();
    return items.slice(from, to).filter((_, index) => index % Number(stride) === 0);
  };
  return (values) => values.flatMap((value) => (value === null ? [] : pick(itemsOf(value))));
}

function union(text: string): Step {
  const members = text.split(",").map((member) => {
    const key = /^'([^']*)'$/.exec(member.trim())?.[1];
    return key === undefined ? slice(member.trim().replace(/^\*$/, ":")) : parse(`.${key}`);
  });
  // Without repeats, a chain of unions cannot double the values at each step.
  return (values) => [...new Set(members.flatMap((member) => member(values)))];
}

function operand(text: string): (item: unknown) => unknown {
  const string = STRING.exec(text)?.[2]?.replace(/\\(.)/g, "$1");
  if (string !== undefined) return () => string;
  if (/^(true|false)$/.test(text)) return () => text === "true";
  if (/^[-+\d]/.test(text)) return () => Number(text);
  const find = parse(text);
  return (item) => {
    const [value, ...others] = find([item]);
    if (others.length > 0) fail();
    return isRawNumber(value) ? Number(value.rawJSON) : value;
  };
}

function compare(left: unknown, operator: string, right: unknown): boolean {
  if (left === undefined || right === undefined) return false;
  if (typeof left !== typeof right) fail();
  if (operator === "!=") return left !== right;
  return left === right ? operator.includes("=") : operator[0] === ((left as string) < (right as string) ? "<" : ">");
}

function condition(text: string): (item: unknown) => boolean {
  const [, left = "", operator, right = ""] = COMPARISON.exec(text) ?? [];
  if (!operator) {
    const find = compileJsonPath(text);
    return (item) => find(item).length > 0;
  }
  const leftOf = operand(left.trim());
  const rightOf = operand(right.trim());
  return (item) => compare(leftOf(item), operator, rightOf(item));
}

function stepAt(text: string): [step: Step, length: number] {
  const [descent, filter, brackets, named] = [DESCENT, FILTER, BRACKETS, FIELD].map((pattern) => pattern.exec(text));
  // In `..name`, the second dot begins the field.
  if (descent) return [descend, descent[1] ? 1 : 2];
  if (filter) {
    const holds = condition(filter[1] ?? "");
    return [(values) => values.flatMap(itemsOf).filter(holds), filter[0].length];
  }
  if (brackets) return [union(brackets[1] ?? ""), brackets[0].length];
  if (named) return [field(named[1] ?? ""), named[0].length];
  return /^[ @$]/.test(text) ? [(values) => values, 1] : fail();
}

function parse(path: string): Step {
  const steps: Step[] = [];
  for (let rest = path; rest; ) {
    const [step, length] = stepAt(rest);
    steps.push(step);
    rest = rest.slice(length);
  }
  return (roots) => steps.reduce((values, step) => step(values), roots);
}

/** Returns the function that finds a path's values. */
export function compileJsonPath(path: string): (root: unknown) => unknown[] {
  let find: Step | undefined;
  return (root) => {
    try {
      find ??= parse(path);
      return find([root]);
    } catch {
      return [];
    }
  };
}
