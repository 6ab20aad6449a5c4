import { Document, visit } from "yaml";
import { printable } from "../display/escaped.ts";
import { isRawNumber } from "../kube/json.ts";

/** kubectl takes more for a number than YAML 1.1 does. */
const NUMBER = /^[-+]?(0[xob][\da-f]+|(\d+\.?\d*|\.\d+)(e[-+]?\d+)?)$/i;

/** kubectl reads YAML 1.1. A text that is not printable as it is goes in double quotes, where its escapes mean the same. */
export function yamlLines(value: unknown): string[] {
  const exact = (_: unknown, each: unknown): unknown =>
    isRawNumber(each) ? (/^-?\d+$/.test(each.rawJSON) ? BigInt(each.rawJSON) : Number(each.rawJSON)) : each;
  const document = new Document(value, exact, { aliasDuplicateObjects: false, version: "1.1" });
  visit(document, {
    Scalar(_, node) {
      if (typeof node.value === "string" && needsQuotes(node.value)) node.type = "QUOTE_DOUBLE";
    },
  });
  return document.toString({ lineWidth: 0, doubleQuotedAsJSON: true }).replace(/\n$/, "").split("\n");
}

function needsQuotes(text: string): boolean {
  const isNumber = NUMBER.test(text.replaceAll("_", ""));
  return isNumber || !/\S/.test(text) || text.split("\n").some((line) => printable(line) !== line);
}
