/** Text, or JSON, with CEL between `{{` and `}}`. */
import { isRecord } from "../../src/kube/json.ts";
import { stepsTaken } from "./budget.ts";
import { compile, type Variables } from "./compile.ts";
import { ExpressionError, errorAt, messageOf } from "./error.ts";
import { MAX_RENDERED_LENGTH, MAX_STEPS, MAX_TEMPLATE_EXPRESSIONS } from "./limits.ts";
import { toJson, toText } from "./result.ts";
import { endOfExpression } from "./syntax.ts";

const TEMPLATE_VARIABLES = ["object", "oldObject", "type", "owner", "event"];

/** The author's own text at even places, and between them what each expression gave. */
export type Parts = string[];

/** A string of a JSON template that is not valid. */
export class TemplateError extends ExpressionError {
  readonly path: (string | number)[];

  constructor(path: (string | number)[], message: string) {
    super(message);
    this.path = path;
  }
}

/** One rendering. All its expressions share one budget. */
interface Run {
  variables: Variables;
  steps: number;
  length: number;
}

type Write = (run: Run) => string;

function split(source: string): { texts: string[]; spans: [start: number, end: number][] } {
  const [texts, spans]: [string[], [number, number][]] = [[], []];
  let at = 0;
  for (let open = source.indexOf("{{"); open >= 0; open = source.indexOf("{{", at)) {
    const end = endOfExpression(source, open + 2);
    if (end === undefined) throw errorAt(source, open, 'this {{ is never closed. For the text {{, write {{ "{{" }}.');
    texts.push(source.slice(at, open));
    spans.push([open + 2, end]);
    at = end + 2;
  }
  return { texts: [...texts, source.slice(at)], spans };
}

function writer(source: string, span: [number, number], convert: typeof toText, tally: { count: number }): Write {
  if (++tally.count > MAX_TEMPLATE_EXPRESSIONS) {
    throw errorAt(source, span[0], `a template has at most ${MAX_TEMPLATE_EXPRESSIONS} expressions.`);
  }
  const evaluate = compile(source, TEMPLATE_VARIABLES, convert, span);
  return (run) => {
    let text: string;
    try {
      text = evaluate(run.variables);
    } catch (error) {
      throw errorAt(source, span[0] - 2, messageOf(error));
    }
    run.steps += stepsTaken();
    run.length += text.length;
    if (run.steps > MAX_STEPS) throw new ExpressionError(`the template needs more than ${MAX_STEPS} steps.`);
    if (run.length <= MAX_RENDERED_LENGTH) return text;
    throw new ExpressionError(`the template gives more than ${MAX_RENDERED_LENGTH} characters.`);
  };
}

function partsOf(source: string, tally: { count: number }): (run: Run) => Parts {
  const { texts, spans } = split(source);
  const writers = spans.map((span) => writer(source, span, toText, tally));
  return (run) => texts.flatMap((text, index) => [text, writers[index]?.(run) ?? []].flat());
}

/**
 * Both this and what it returns throw `ExpressionError`, with a line and column.
 *
 * @example
 * compileTemplate("{{ object.metadata.name }} is down")({ object }); // ["", "web", " is down"]
 */
export function compileTemplate(source: string): (variables: Variables) => Parts {
  const render = partsOf(source, { count: 0 });
  return (variables) => render({ variables, steps: 0, length: 0 });
}

/** Each string of `template` is a template, and one that is a single expression keeps its type. It renders as JSON text. */
export function compileJsonTemplate(template: unknown): (variables: Variables) => string {
  const tally = { count: 0 };
  const ofString = (source: string): Write => {
    const { texts, spans } = split(source);
    if (spans[0] && spans.length === 1 && texts.join("") === "") return writer(source, spans[0], toJson, tally);
    const render = partsOf(source, tally);
    return (run) => JSON.stringify(render(run).join(""));
  };
  const visit = (node: unknown, path: TemplateError["path"]): Write => {
    if (Array.isArray(node)) {
      const items = node.map((item, index) => visit(item, [...path, index]));
      return (run) => `[${items.map((item) => item(run))}]`;
    }
    if (isRecord(node)) {
      const fields = Object.entries(node).map(([key, value]) => [key, visit(value, [...path, key])] as const);
      return (run) => `{${fields.map(([key, field]) => `${JSON.stringify(key)}:${field(run)}`)}}`;
    }
    if (typeof node !== "string") return () => JSON.stringify(node);
    const write = attempt(
      () => ofString(node),
      (message) => new TemplateError(path, message),
    );
    return (run) =>
      attempt(
        () => write(run),
        (message) => new ExpressionError(`${["body", ...path].join(".")}: ${message}`),
      );
  };
  const write = visit(template, []);
  return (variables) => write({ variables, steps: 0, length: 0 });
}

function attempt<T>(work: () => T, failure: (message: string) => Error): T {
  try {
    return work();
  } catch (error) {
    throw failure(messageOf(error));
  }
}
