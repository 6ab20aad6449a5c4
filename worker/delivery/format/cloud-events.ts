import { messageOf } from "../../../src/kube/errors.ts";
import { parseExact } from "../../../src/kube/json.ts";
import type { Event } from "../../events/index.ts";
import { compileJsonTemplate } from "../../expression/index.ts";
import { byteLength } from "../../log/index.ts";
import type { AlertData, WebhookSettings } from "../../settings/index.ts";
import { type FormatContext, factsOf, variablesOf } from "./facts.ts";
import { type Format, Unwritable } from "./format.ts";

/** A Queue's message holds 128,000 bytes, of which about 100 are its own. */
const QUEUE_BYTES = 127_000;
/** A test event has no object, which would fail most templates. */
const TEST_OBJECT = {
  apiVersion: "watchpost.dev/v1",
  kind: "Test",
  metadata: { namespace: "default", name: "test", uid: "test", labels: {}, annotations: {} },
};

function joinFor(batch: number): Format["join"] {
  return (parts) => (batch > 1 ? `[${parts.join()}]` : parts.join());
}

export function cloudEvents({ batch, include }: WebhookSettings, { events }: FormatContext): Format {
  return {
    contentType: batch > 1 ? "application/cloudevents-batch+json" : "application/cloudevents+json",
    write: (event) => events.toCloudEvent(event, include),
    join: joinFor(batch),
  };
}

/** The webhook's own `body`. A `synced` event is left out if that cannot write it, since it has no object. */
export function customBody(settings: WebhookSettings, context: FormatContext): Format {
  const render = compileJsonTemplate(settings.body);
  return {
    contentType: "application/json",
    join: joinFor(settings.batch),
    write(event) {
      const facts = { ...factsOf(context, event), ...(event.type === "test" && { object: TEST_OBJECT }) };
      try {
        return render(variablesOf(context, settings, event, facts));
      } catch (error) {
        if (event.type !== "synced") throw new Unwritable("Template", messageOf(error));
        return undefined;
      }
    },
  };
}

/** An event that is too large for a Queue goes without its objects. */
export function forQueue(format: Format): Format {
  const fits = (text = ""): boolean => byteLength(text, /[\u0080-\uffff]/) <= QUEUE_BYTES;
  return {
    ...format,
    write(event, onError) {
      const whole = format.write(event, onError);
      const text = fits(whole) ? whole : attempt(() => format.write(truncated(event), onError));
      if (whole === undefined || (text && fits(text))) return text;
      throw new Unwritable(
        "TooLarge",
        `the body is over ${QUEUE_BYTES} bytes, which is all that a Queue takes. Put less in it.`,
      );
    },
  };
}

/** A template may need the object that has been taken away. */
function attempt(write: () => string | undefined): string | undefined {
  try {
    return write();
  } catch (error) {
    if (error instanceof Unwritable) return undefined;
    throw error;
  }
}

function truncated({ row: _, ...event }: Event): Event {
  const notice = event.notice && JSON.stringify({ ...(parseExact(event.notice) as AlertData), object: undefined });
  return { ...event, notice, data: { ...event.data, truncated: true } };
}
