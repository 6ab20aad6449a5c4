import { existsSync, globSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { PAGES, withTables } from "../../scripts/docs/tables.ts";
import { ROOT } from "../../scripts/tools.js";

const MANUAL = globSync(["README.md", "CHANGELOG.md", "docs/**/*.md"], { cwd: ROOT }).sort();

const read = (page: string): string => readFileSync(join(ROOT, page), "utf8");
const withoutCodeBlocks = (text: string): string => text.replace(/^ *(`{3,}).*?^ *\1/gms, "");

/** The anchors that GitHub gives a page's headings. A repeated one gets a number. */
function anchorsOf(text: string): Set<string> {
  const anchors = new Set<string>();
  for (const [, heading] of withoutCodeBlocks(text).matchAll(/^#+ (.+)$/gm)) {
    const slug = heading
      .toLowerCase()
      .replace(/\]\([^)]*\)|[^\p{L}\p{N} _-]/gu, "")
      .replaceAll(" ", "-");
    let anchor = slug;
    for (let repeat = 1; anchors.has(anchor); repeat++) anchor = `${slug}-${repeat}`;
    anchors.add(anchor);
  }
  return anchors;
}

/** The relative targets of links, images, link definitions and HTML tags. */
function linksOf(text: string): string[] {
  const prose = withoutCodeBlocks(text).replace(/`[^`\n]*`/g, "");
  return [...prose.matchAll(/(?:\]\(|^\[[^\]^]+\]: +|\b(?:href|src)=")([^\s)"]+)/gm)]
    .map(([, target]) => target)
    .filter((target) => !/^[a-z]+:/i.test(target));
}

function leadsSomewhere(page: string, link: string): boolean {
  const [path, anchor] = decodeURI(link).split("#");
  const target = path ? join(dirname(page), path) : page;
  if (!existsSync(join(ROOT, target))) return false;
  return !anchor || !target.endsWith(".md") || anchorsOf(read(target)).has(anchor);
}

test("has generated tables in exactly the pages that `npm run docs` writes", () => {
  expect(MANUAL.filter((page) => /^<!-- generated: /m.test(read(page)))).toEqual(PAGES.toSorted());
});

test.for(PAGES)("has up-to-date tables in %s", (page) => {
  expect(read(page), "Run `npm run docs`.").toBe(withTables(read(page)));
});

test("has no link that leads nowhere", () => {
  const broken = MANUAL.flatMap((page) =>
    linksOf(read(page)).flatMap((link) => (leadsSomewhere(page, link) ? [] : `${page}: ${link}`)),
  );
  expect(broken).toEqual([]);
});

test("finds a missing page and a missing heading, and takes no code for a link", () => {
  const text = "[a](absent.md) [b](#absent) [c](#where-they-end) [d](https://example.com) `[e](f)`\n```\n[g](h)\n```";
  expect(linksOf(text).filter((link) => !leadsSomewhere("docs/guarantees.md", link))).toEqual(["absent.md", "#absent"]);
});
