import type { Events } from "../../log/index.ts";
import type { WebhookSettings } from "../../settings/index.ts";
import type { Format } from "./format.ts";

export function cloudEvents({ batch, include }: WebhookSettings, events: Events): Format {
  return {
    contentType: batch > 1 ? "application/cloudevents-batch+json" : "application/cloudevents+json",
    write: (event) => events.toCloudEvent(event, include),
    join: (parts) => (batch > 1 ? `[${parts.join()}]` : parts.join()),
  };
}
