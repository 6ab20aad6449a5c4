import { randomBytes } from "node:crypto";
import { Webhook } from "standardwebhooks";
import { type FetchServer, serveFetch } from "../../src/serve/http-bridge.ts";

export interface DemoReceiver extends FetchServer {
  secret: string;
  /** Such as `added default/greeting`. */
  seen: string[];
  /** The texts in Slack's format. */
  messages: string[];
}

interface Event {
  /** Only a body in Slack's format has it, and that has no other field. */
  text?: string;
  type: string;
  subject?: string;
  data: { object?: { data?: unknown } };
}

/** Checks each webhook's signature, and prints its event. */
export async function startReceiver(): Promise<DemoReceiver> {
  const secret = `whsec_${randomBytes(24).toString("base64")}`;
  const seen: string[] = [];
  const messages: string[] = [];
  const server = await serveFetch(async (request) => {
    let events: Event[];
    try {
      events = [
        new Webhook(secret).verify(await request.text(), Object.fromEntries(request.headers)),
      ].flat() as Event[];
    } catch {
      console.log("   refused a request with no valid signature");
      return new Response(null, { status: 401 });
    }
    for (const text of events.flatMap((event) => event.text ?? [])) {
      messages.push(text);
      console.log(text.replace(/^/gm, "   Slack | "));
    }
    for (const { type, subject = "", data } of events.filter((event) => event.type)) {
      const verb = type.split(".").at(-1) ?? "";
      const content = JSON.stringify(data.object?.data)?.slice(0, 60) ?? "";
      seen.push(`${verb} ${subject}`);
      console.log(`   verified: ${verb.padEnd(7)} ${subject.padEnd(18)} ${content}`.trimEnd());
    }
    return new Response(null, { status: 204 });
  });
  return { ...server, secret, seen, messages };
}
