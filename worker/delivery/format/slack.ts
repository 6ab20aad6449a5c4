import { compileExpression } from "../../expression/index.ts";
import type { Log } from "../../log/index.ts";
import type { WebhookSettings } from "../../settings/index.ts";
import type { Format } from "./format.ts";
import { describeEvent, type SlackEvent } from "./slack-summary.ts";
import { chatText } from "./slack-text.ts";

export function slack(settings: WebhookSettings, log: Log, cluster: string): Format {
  const message = settings.message === undefined ? undefined : compileExpression(settings.message);
  return {
    contentType: "application/json",
    join: (parts) => parts.join(),
    write({ attributes: { subject = "" }, watch, type, data, row, old }, onError) {
      const [oldObject, object] = [row && log.version(row, old ?? 0), row].map((each) => each && log.parse(each));
      const facts = { cluster, watch, type, subject, ...data, object, oldObject };
      try {
        const text = object && message?.({ object, oldObject: oldObject ?? null, type });
        if (text !== undefined && typeof text !== "string") throw new Error("the message must give a string");
        return slackBody(facts, text);
      } catch (error) {
        // An alert in the default words is better than none.
        onError(error);
        return slackBody(facts);
      }
    },
  };
}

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
