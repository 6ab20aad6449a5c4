import { describeEvent, type SlackEvent } from "./slack-summary.ts";
import { chatText } from "./slack-text.ts";

export type { SlackEvent };

/**
 * The JSON body for a Slack-compatible incoming webhook. `text`, unless blank, replaces the default message.
 * Either one is sent as plain text that mentions no one and links nowhere.
 *
 * @example
 * slackBody({ cluster: "prod", watch: "pods", type: "added", subject: "shop/web", object: { kind: "Pod" } });
 * // {"text":"Pod shop/web added in prod", ...}
 */
export function slackBody(event: SlackEvent, text?: string): string {
  return JSON.stringify({
    text: chatText(text ?? "") || chatText(describeEvent(event)),
    mrkdwn: false,
    parse: "none",
    unfurl_links: false,
    unfurl_media: false,
  });
}
