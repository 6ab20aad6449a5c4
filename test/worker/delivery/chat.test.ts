import { expect, test } from "vitest";
import { chatBody } from "../../../worker/delivery/format/chat.ts";

const discord = (...parts: string[]) => JSON.parse(chatBody("discord", parts));

test("lets only the operator's own text mention", () => {
  expect(discord("<@&1> ", "@here <@2>", "")).toMatchObject({
    content: "<@&1> @\u200bhere ‹@\u200b2›",
    allowed_mentions: { parse: ["users", "roles", "everyone"] },
  });
  expect(discord("", "plain", "").allowed_mentions).toEqual({ parse: [] });
});

test.each([
  [["[run](https://a.example/", "x/y) [z](//b", ")"], "[run](https://a.example/x/y%29%20%5Bz%5D%28//b)"],
  [["https://", "evil.example/#", ".a.example/"], "https://evil.example%2F%23.a.example/"],
  [["https://a.example/", "x.y", "/", "z_", " and ", "x.yz", ""], "https://a.example/x.y/z_ and x.\u200byz"],
  [["see ", "evil.", "", "example", ""], "see evil.\u200bexample"],
  [["**", "a\\", "**"], "**a＼**"],
])("puts %j together", (parts, content) => {
  expect(discord(...parts).content).toBe(content);
});

test("cuts the longest value, and keeps the link behind it", () => {
  const { content } = discord("", "short", " ", "x".repeat(5000), " https://a.example/runbook");
  expect(content).toHaveLength(2000);
  expect(content).toMatch(/^short x+… https:\/\/a\.example\/runbook$/);
});

test("keeps the link to the dashboard behind a message that is too long", () => {
  const { content } = JSON.parse(chatBody("discord", ["x".repeat(5000)], "https://a.example/#/prod/alerts"));
  expect(content).toHaveLength(2000);
  expect(content).toMatch(/x…\n\[Open in Watchpost\]\(https:\/\/a\.example\/#\/prod\/alerts\)$/);
});

test.each(["語", "a\n", '"'])("keeps a card of %j under the 28 KB that Teams takes", (text) => {
  expect(Buffer.byteLength(chatBody("teams", ["", text.repeat(50_000), ""]))).toBeLessThan(28_000);
});
