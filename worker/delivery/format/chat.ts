import type { Parts } from "../../expression/index.ts";
import type { CHAT_FORMATS, WebhookSettings } from "../../settings/index.ts";
import { chatMessage, type Dialect } from "./chat-text.ts";
import { type FormatContext, factsOf } from "./facts.ts";
import type { Format } from "./format.ts";
import { LINK_TEXT, linkTo } from "./link.ts";
import { wording } from "./wording.ts";

type Chat = (typeof CHAT_FORMATS)[number];

interface Service extends Dialect {
  ratePerSecond: number;
  /** `isOwn` says that it holds text of the operator's, which may link and mention. */
  body(text: string, isOwn: boolean, hasLink: boolean): object;
  link(url: string): string;
}

const markdownLink = (url: string): string => `[${LINK_TEXT}](${url})`;

const SUPPRESS_EMBEDS = 4;

const SERVICES: Record<Chat, Service> = {
  slack: {
    ratePerSecond: 1,
    length: 2000,
    brackets: "entities",
    link: (url) => `<${url}|${LINK_TEXT}>`,
    body: (text, isOwn, hasLink) => ({
      text,
      mrkdwn: isOwn || hasLink,
      parse: isOwn ? undefined : "none",
      unfurl_links: false,
      unfurl_media: false,
    }),
  },
  // It takes 28 KB. A workflow acknowledges more than the 25 cards that it can post in 300 s.
  teams: {
    ratePerSecond: 0.08,
    length: 4000,
    brackets: "look-alikes",
    link: markdownLink,
    body: (text) => ({
      type: "message",
      attachments: [
        {
          contentType: "application/vnd.microsoft.card.adaptive",
          content: {
            $schema: "http://adaptivecards.io/schemas/adaptive-card.json",
            type: "AdaptiveCard",
            version: "1.2",
            // A single line break is none in a card.
            body: [{ type: "TextBlock", wrap: true, text: text.replace(/\n+/g, "\n\n") }],
          },
        },
      ],
    }),
  },
  // A channel takes 30 messages a minute.
  discord: {
    ratePerSecond: 0.5,
    length: 2000,
    brackets: "look-alikes",
    link: markdownLink,
    body: (content, isOwn) => ({
      content,
      allowed_mentions: { parse: isOwn ? ["users", "roles", "everyone"] : [] },
      flags: SUPPRESS_EMBEDS,
    }),
  },
};

export function chat(name: Chat, settings: WebhookSettings, context: FormatContext): Format {
  const say = wording(settings, context);
  return {
    contentType: "application/json",
    ratePerSecond: SERVICES[name].ratePerSecond,
    join: (parts) => parts.join(),
    write(event, onError) {
      if (event.type === "synced") return undefined;
      const facts = factsOf(context, event);
      return chatBody(name, say(event, facts, onError), linkTo(context, event, facts));
    },
  };
}

/**
 * The JSON body for a service's incoming webhook.
 *
 * @example
 * chatBody("slack", ["<!here> ", "shop/web", " is down"]); // {"text":"<!here> shop/web is down", ...}
 */
export function chatBody(name: Chat, parts: Parts, url?: string): string {
  const service = SERVICES[name];
  const isOwn = parts.some((part, index) => index % 2 === 0 && part.trim() !== "");
  const link = url ? `\n${service.link(url)}` : "";
  const text = chatMessage(parts, { ...service, length: service.length - link.length });
  return JSON.stringify(service.body(text + link, isOwn, link !== ""));
}
