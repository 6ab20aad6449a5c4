import { parseDocument, visit } from "yaml";
import { isRecord } from "../../kube/json.ts";
import { repairPasted } from "../pasted-yaml.ts";
import { readTextFile } from "../text-file.ts";

type Fields = Record<string, unknown>;

/** A cluster, user or context, and the file that it came from. */
export interface Entry {
  file: string;
  fields: Fields;
}

/** What one or more kubeconfig files say, by name. */
export interface Kubeconfig {
  currentContext: string | undefined;
  cluster: Map<string, Entry>;
  user: Map<string, Entry>;
  context: Map<string, Entry>;
}

/** Reads and merges files as kubectl does: the first to define a name, or the current context, wins. */
export function parseKubeconfigs(files: string[]): Kubeconfig {
  const merged: Kubeconfig = { currentContext: undefined, cluster: new Map(), user: new Map(), context: new Map() };
  for (const file of files) {
    const document = parseFile(file);
    merged.currentContext ||= String(document["current-context"] ?? "");
    for (const kind of ["cluster", "user", "context"] as const) {
      const list = document[`${kind}s`] ?? [];
      if (!Array.isArray(list)) throw new Error(`"${kind}s" in the kubeconfig ${file} must be a list.`);
      for (const item of list.filter(isRecord)) {
        const name = String(item.name ?? "");
        const fields = item[kind];
        if (!merged[kind].has(name)) merged[kind].set(name, { file, fields: isRecord(fields) ? fields : {} });
      }
    }
  }
  return merged;
}

function parseFile(file: string): Fields {
  const text = repairPasted(readTextFile(file, "kubeconfig"));
  const document = parseDocument(text, { merge: true, logLevel: "error" });
  // The parser's own message quotes the text, which may be a credential.
  const [error] = document.errors;
  if (error) {
    const cause = error.code.toLowerCase().replaceAll("_", " ");
    throw new Error(`the kubeconfig ${file} is not valid YAML or JSON: ${cause} at line ${error.linePos?.[0].line}.`);
  }
  // No field is a number, and a name such as 012345678901 or an argument such as 1.10 would not survive as one.
  visit(document, {
    // An extension is passed on as it is.
    Pair: (_, { key }) => (String(key) === "extension" ? visit.SKIP : undefined),
    Scalar(_, scalar) {
      if (typeof scalar.value === "number") scalar.value = scalar.source;
    },
  });
  let content: unknown;
  try {
    content = document.toJS() ?? {};
  } catch {
    throw new Error(`the kubeconfig ${file} has a YAML alias that cannot be resolved. Quote values that start with *.`);
  }
  if (!isRecord(content)) {
    throw new Error(`${file} is not a kubeconfig: it has no clusters or contexts. If it is base64, decode it first.`);
  }
  return content;
}
