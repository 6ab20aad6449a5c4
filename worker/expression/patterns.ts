/** RE2 is linear in the text, but both compiling a pattern and building its automaton can take seconds. */
import { RE2JS } from "@bufbuild/re2";
import { charge, currentBudget } from "./budget.ts";
import { MAX_PATTERN_LENGTH, MAX_STEPS } from "./limits.ts";
import { chargeSearch } from "./text.ts";

export type Engine = ReturnType<RE2JS["re2"]>;
type Automaton = Engine["dfa"];
type Pattern = { engine: Engine; test: (text: string) => boolean };

// High enough that the budget ends before RE2's 10,000 states do, after which it would use an unmetered engine.
const STEPS_PER_STATE = 25;

const cache = new Map<string, Engine>();
let cachedSteps = 0;

// An automaton learns as it runs. One that outlived an evaluation would make the next one's cost depend on history.
const running = new WeakMap<object, Map<string, Pattern>>();

export function matches(text: string, pattern: string): boolean {
  return patternOf(pattern).test(text);
}

/** An evaluation pays once for each pattern that it uses. */
export function patternOf(source: string): Pattern {
  const patterns = running.get(currentBudget()) ?? new Map<string, Pattern>();
  running.set(currentBudget(), patterns);
  let pattern = patterns.get(source);
  if (pattern === undefined) {
    const engine = compile(source);
    pattern = { engine, test: newMatcher(engine) };
    patterns.set(source, pattern);
  }
  return pattern;
}

function compile(pattern: string): Engine {
  if (pattern.length > MAX_PATTERN_LENGTH) {
    throw new Error(`the pattern is longer than ${MAX_PATTERN_LENGTH} characters. Split it into several.`);
  }
  // The first use of each class walks all of Unicode, which takes over 100 ms.
  if (/\\p/i.test(pattern.replaceAll("\\\\", ""))) {
    throw new Error("Unicode classes such as \\pL are not supported. List the characters, as in [a-zà-ÿ].");
  }
  // A cached pattern costs the same, for the same reason.
  const steps = compilingSteps(pattern);
  charge(steps);
  let engine = cache.get(pattern);
  if (engine === undefined) {
    engine = RE2JS.compile(pattern, RE2JS.DISABLE_UNICODE_GROUPS).re2();
    if (cachedSteps + steps > MAX_STEPS) {
      cache.clear();
      cachedSteps = 0;
    }
    cache.set(pattern, engine);
    cachedSteps += steps;
  }
  return engine;
}

/** An upper estimate, from the text alone, because compiling cannot be interrupted. */
function compilingSteps(pattern: string): number {
  let instructions = pattern.length;
  let copies = 1;
  for (const [, group, least, most] of pattern.matchAll(/(\)|\\E)?\{(\d+)(?:,(\d*))?\}/g)) {
    // RE2 refuses more than 1,000 repeats, nested ones included.
    const count = Math.min(1000, Math.max(1, Number(least), Number(most ?? 0)));
    if (group) copies = Math.min(1000, copies * count);
    else instructions += count;
  }
  let steps = 400 + instructions * copies * 8;
  if (/\(\?[a-zA-Z]*i/.test(pattern)) {
    steps += pattern.length * 30;
    // Ignoring case visits each character of a range such as `a-z`.
    for (const [, hex, last] of pattern.matchAll(/-(?=\\x\{([0-9a-f]+)|(.))/gisu)) {
      steps += hex ? Number.parseInt(hex, 16) : (last?.codePointAt(0) ?? 0);
    }
  }
  return steps;
}

function newMatcher(engine: Engine): (text: string) => boolean {
  const dfa = new (engine.dfa.constructor as new (program: Engine["prog"]) => Automaton)(engine.prog);
  const { computeClosure, resolveEmptyWidth, step } = dfa;
  dfa.computeClosure = (from) => {
    const closure = computeClosure.call(dfa, from);
    charge(STEPS_PER_STATE + closure.pcs.length);
    return closure;
  };
  dfa.resolveEmptyWidth = (states, context) => {
    const resolved = resolveEmptyWidth.call(dfa, states, context);
    charge(1 + (states.length + resolved.resolvedPCs.size) / 3);
    return resolved;
  };
  dfa.step = (state, character, anchor, context) => {
    charge(1 / 8);
    return step.call(dfa, state, character, anchor, context);
  };
  // The prefilter would scan the whole text once for each literal in the pattern.
  const metered: Engine = Object.assign(Object.create(engine), { dfa, prefilter: null });
  return (text) => {
    if (engine.prefixComplete) chargeSearch(text, engine.prefix);
    else charge(text.length / 16);
    return metered.match(text);
  };
}
