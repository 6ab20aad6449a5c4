/** As much of Kubernetes' JSONPath as printer columns use: fields, indexes, slices, `*` and filters. */
import { isRawNumber, isRecord, valueAt } from "../../kube/json.ts";

type Step = (value: unknown) => unknown[];

const FIELD = /^\.((?:\\.|[^.[\\])*)/;
const QUOTED = /^\.?\[\s*(?:'([^']*)'|"([^"]*)")\s*\]/;
const SLICE = /^\.?\[\s*(?:\*|(-?\d*)(:(-?\d*))?)\s*\]/;
const FILTER = /^\.?\[\?\(\s*@([^\s=!<>)]*)\s*(?:(==|!=|<=|>=|<|>)\s*('[^']*'|"[^"]*"|[^\s)]+))?\s*\)\]/;

const elements = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

function field(name: string): Step {
  if (name === "*") return (value) => (isRecord(value) ? Object.values(value) : elements(value));
  return (value) => (isRecord(value) && Object.hasOwn(value, name) ? [valueAt(value, [name])] : []);
}

function slice(start = "", colon?: string, end = ""): Step {
  const stop = colon || !start ? (end ? Number(end) : undefined) : Number(start) + 1 || undefined;
  return (value) => elements(value).slice(Number(start), stop);
}

function filter(path: string, operator?: string, literal = ""): Step {
  const find = compileJsonPath(path);
  const right = /^['"]/.test(literal)
    ? literal.slice(1, -1)
    : /^(true|false)$/.test(literal)
      ? literal === "true"
      : Number(literal);
  const holds = (found: unknown): boolean => {
    const left = (isRawNumber(found) ? Number(found.rawJSON) : found) as typeof right;
    if (!operator || typeof left !== typeof right) return !operator;
    if (operator === "!=") return left !== right;
    return left === right ? operator.includes("=") : operator[0] === (left < right ? "<" : ">");
  };
  return (value) => elements(value).filter((element) => find(element).some(holds));
}

function stepAt(text: string): [step: Step, length: number] | undefined {
  const [filtered, quoted, sliced, named] = [FILTER, QUOTED, SLICE, FIELD].map((pattern) => pattern.exec(text));
  if (filtered) return [filter(filtered[1] ?? "", filtered[2], filtered[3]), filtered[0].length];
  if (quoted) return [field((quoted[1] ?? quoted[2] ?? "").replaceAll("\\", "")), quoted[0].length];
  if (sliced) return [slice(sliced[1], sliced[2], sliced[3]), sliced[0].length];
  return named?.[1] ? [field(named[1].replaceAll("\\", "")), named[0].length] : undefined;
}

/** Returns the function that finds a path's values. A path that cannot be read finds none. */
export function compileJsonPath(path: string): (root: unknown) => unknown[] {
  const steps: Step[] = [];
  for (let rest = path.trim(); rest; ) {
    const [step, length] = stepAt(rest) ?? [];
    if (!step) return () => [];
    steps.push(step);
    rest = rest.slice(length);
  }
  return (root) => steps.reduce<unknown[]>((values, step) => values.flatMap(step), [root]);
}
