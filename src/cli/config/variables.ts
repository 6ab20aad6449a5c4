import { isRecord } from "../../kube/json.ts";
import type { Path, Source } from "./source.ts";

/** Fills in `${NAME}` in every string. That follows parsing, so no value can change the file's structure. */
export function substitute(value: unknown, path: Path, source: Source, environment: NodeJS.ProcessEnv): unknown {
  const inner = (child: unknown, step: Path[number]): unknown =>
    substitute(child, [...path, step], source, environment);
  if (Array.isArray(value)) return value.map(inner);
  if (isRecord(value)) return Object.fromEntries(Object.entries(value).map(([key, child]) => [key, inner(child, key)]));
  // JSON would turn it into null, which means the default.
  if (typeof value === "number" && !Number.isFinite(value)) source.mistake(path, "must be a finite number");
  if (typeof value !== "string") return value;

  return value.replace(/\$\$\{|\$\{(?:([A-Za-z_]\w*)\})?/g, (match, name: string | undefined) => {
    if (match === "$${") return "${";
    // A secret that a CI job may not read arrives as an empty variable.
    const found = name && Object.hasOwn(environment, name) ? environment[name]?.trim() : undefined;
    if (!name) source.mistake(path, `write a variable as \${NAME}, with no default, or $\${ for the text \${`);
    else if (!found)
      source.mistake(path, `the variable ${name} is ${found === "" ? "empty" : "not set"}. Export it first`);
    return found ?? "";
  });
}
