import { type Document, isAlias, isMap, isNode, isScalar, isSeq, LineCounter, parseAllDocuments, visit } from "yaml";
import { plural } from "../../display/words.ts";
import { repairPasted } from "../../node/pasted-yaml.ts";
import { Failure } from "../output/terminal.ts";

export type Path = (string | number)[];

const MOST_SHOWN = 50;
const MAX_ALIASES = 10_000;
const MAX_DEPTH = 64;

// The parser's own messages quote the text, which may be a credential.
const SYNTAX: Record<string, string> = {
  DUPLICATE_KEY: "this key is given twice. Remove or rename one.",
  TAB_AS_INDENT: "YAML cannot be indented with tabs. Use spaces.",
  BAD_INDENT: "the indentation is off, or a bracket is not closed.",
  MISSING_CHAR: "a quote, bracket, comma or colon is missing, here or just before.",
  BLOCK_AS_IMPLICIT_KEY: 'the indentation is off, or a value with ": " in it needs quotes.',
  MULTILINE_IMPLICIT_KEY: "a colon and a space are missing after a key.",
  TAG_RESOLVE_FAILED: 'a value that starts with "!" needs quotes.',
  BAD_DQ_ESCAPE: "a backslash in double quotes starts an escape. Double it, or use single quotes.",
};
const OTHER_SYNTAX = "this is not valid YAML or JSON. Check the indentation, and quote values that hold punctuation.";

/** What is wrong is in the file, so trying again would not help. */
export class Mistakes extends Failure {}

/** A YAML or JSON file, and the mistakes found in it so far, each with its line. */
export class Source {
  readonly #name: string;
  readonly #lines = new LineCounter();
  readonly #document: Document | undefined;
  readonly #mistakes: { line: number; message: string }[] = [];
  readonly content: unknown;

  /** Throws if the text cannot be parsed. */
  constructor(name: string, text: string) {
    this.#name = name;
    const repaired = repairPasted(text);
    const options = {
      lineCounter: this.#lines,
      merge: true,
      stringKeys: true,
      prettyErrors: false,
      logLevel: "error",
    } as const;
    const documents = [...parseAllDocuments(repaired, options)];
    for (const { code, pos } of documents.flatMap(({ errors, warnings }) => [...errors, ...warnings])) {
      const isBareVariable =
        code !== "DUPLICATE_KEY" && /[[{,][^"']*\$\{/.test(repaired.split("\n")[this.#lineAt(pos[0]) - 1] ?? "");
      const message = isBareVariable ? "a variable inside { } or [ ] needs quotes." : (SYNTAX[code] ?? OTHER_SYNTAX);
      this.#add(pos[0], message);
      // Most of what follows a syntax error is its echo.
      if (code !== "DUPLICATE_KEY") break;
    }
    const [document, second] = documents.filter(({ contents }) => !isScalar(contents) || contents.value !== null);
    if (second) this.#add(second.range[0], 'a second document starts here. Put all under one "clusters".');
    this.#document = document;
    if (document) this.#checkNodes(document);
    this.throwIfMistaken();
    this.content = document?.toJS({ maxAliasCount: MAX_ALIASES });
  }

  mistake(path: Path, message: string): void {
    const sentence = message.endsWith(".") ? message : `${message}.`;
    this.#add(this.#find(path).offset, path.length > 0 ? `${path.join(".")}: ${sentence}` : sentence);
  }

  /** Whether nothing at all follows the key, as opposed to a `null` that was written out. */
  isBlank(path: Path): boolean {
    const { node } = this.#find(path);
    return isScalar(node) && node.value === null && node.source === "";
  }

  throwIfMistaken(): void {
    if (this.#mistakes.length === 0) return;
    const sorted = this.#mistakes.toSorted((a, b) => a.line - b.line);
    throw new Mistakes([
      `${this.#name} has ${plural(sorted.length, "mistake")}, so nothing was changed.`,
      ...sorted.slice(0, MOST_SHOWN).map(({ line, message }) => `${this.#name}:${line}: ${message}`),
    ]);
  }

  #lineAt(offset: number): number {
    return Math.max(1, this.#lines.linePos(offset).line);
  }

  #add(offset: number, message: string): void {
    this.#mistakes.push({ line: this.#lineAt(offset), message });
  }

  #checkNodes(document: Document): void {
    visit(document, {
      Node: (_, node, ancestors) => {
        const offset = node.range?.[0] ?? 0;
        if (ancestors.length > 2 * MAX_DEPTH) {
          this.#add(offset, `this is nested more than ${MAX_DEPTH} deep. No setting needs that.`);
          return visit.BREAK;
        }
        if (isScalar(node) && node.source?.includes("\ufffd")) {
          this.#add(offset, "a character here is not valid UTF-8. Save the file as UTF-8.");
        }
        if (!isAlias(node)) return undefined;
        const target = node.resolve(document);
        if (!target) this.#add(offset, 'this alias has no anchor above it. Quote a value that starts with "*".');
        else if (ancestors.includes(target)) this.#add(offset, "this alias is inside its own anchor. Move it out.");
        return undefined;
      },
    });
  }

  /** Follows a path as far as the file has it, so a field that is missing points at its parent. */
  #find(path: Path): { offset: number; node?: unknown } {
    let node: unknown = this.#document?.contents;
    let offset = this.#document?.contents?.range?.[0] ?? 0;
    for (const step of path) {
      const child = this.#child(node, step);
      if (!child) return { offset };
      if (isNode(child.key)) offset = child.key.range?.[0] ?? offset;
      node = child.value;
    }
    return { offset, node };
  }

  #child(parent: unknown, step: Path[number]): { key: unknown; value: unknown } | undefined {
    const node = isAlias(parent) && this.#document ? parent.resolve(this.#document) : parent;
    if (isSeq(node)) return { key: node.items[Number(step)], value: node.items[Number(step)] };
    if (!isMap(node)) return undefined;
    const named = (name: string) => node.items.find(({ key }) => isScalar(key) && key.source === name);
    const merged = named("<<")?.value;
    const parents = isSeq(merged) ? merged.items : [merged];
    return named(String(step)) ?? parents.map((from) => this.#child(from, step)).find(Boolean);
  }
}
