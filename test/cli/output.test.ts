import * as fc from "fast-check";
import { expect, it } from "vitest";
import { table } from "../../src/answers/table.ts";
import { endpointFrom } from "../../src/cli/api/endpoint.ts";
import { printable } from "../../src/display/escaped.ts";

it("prints JSON with its meaning and no control character", async () => {
  const unit = fc.oneof(fc.nat(0xff), fc.integer({ min: 0x2028, max: 0x202e })).map((n) => String.fromCharCode(n));
  const property = fc.asyncProperty(fc.string({ unit }), async (text) => {
    const printed = printable(JSON.stringify(text));
    expect(printed).toMatch(/^[ -~\xa0-\xff]*$/);
    expect(JSON.parse(printed)).toBe(text);
  });
  await fc.assert(property, { seed: 1 });
});

it("aligns columns, and leaves out an empty one", () => {
  const rows = [
    { A: "long value", B: undefined, C: 0 },
    { A: "x\ny", B: "", C: undefined },
  ];
  expect(table(rows)).toEqual(["A            C", "long value   0", "x\\u000ay     -"]);
});

it.each([
  ["https://w.example.com/", "https://w.example.com"],
  [' "W.example.com/v1/"\r\n', "https://w.example.com"],
  ["localhost:9000", "http://localhost:9000"],
  ["https://example.com/watchpost", "https://example.com/watchpost"],
  ["", "http://127.0.0.1:8787"],
])("takes the URL %j", (given, url) => {
  expect(endpointFrom({ WATCHPOST_URL: given, WATCHPOST_TOKEN: "t\n" })).toEqual({ url, token: "t" });
});

it.each([
  [{ WATCHPOST_URL: "example.com" }, /WATCHPOST_TOKEN is not set/],
  [{ WATCHPOST_URL: "ftp://example.com" }, /WATCHPOST_URL must be a URL/],
  [{ WATCHPOST_TOKEN: "a\nb" }, /stray character/],
])("says what is wrong with %j", (environment, message) => {
  expect(() => endpointFrom(environment)).toThrow(message);
});
