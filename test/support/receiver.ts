import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import { createServer as createTlsServer, type ServerOptions } from "node:https";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { CloudEvent, HTTP } from "cloudevents";
import { Webhook } from "standardwebhooks";

export interface ReceivedEvent {
  id: string;
  type: string;
  source: string;
  subject?: string;
  sequence?: string;
  data: ReturnType<typeof JSON.parse>;
}

interface ReceivedRequest {
  path: string;
  headers: Record<string, string>;
  body: string;
  /** Empty when the body is no CloudEvent, as in the Slack format. */
  events: ReceivedEvent[];
  /** Unset until it is answered. */
  status?: number;
}

/** A status, or `"hang"` for no answer, or `"reset"` to break the connection. Nothing means 200. */
export type Answer = number | "hang" | "reset" | { status: number; headers?: Record<string, string>; body?: string };
export type Script = (request: ReceivedRequest) => Answer | undefined | Promise<Answer | undefined>;

export type Receiver = Awaited<ReturnType<typeof startReceiver>>;

/**
 * A webhook receiver on loopback. It checks each request with the `standardwebhooks` and `cloudevents` packages.
 * One that fails is answered 400, and makes `close` throw.
 */
export async function startReceiver(
  options: { secret?: string; answer?: Script; port?: number; tls?: ServerOptions } = {},
) {
  const queued: Answer[] = [];
  const handle: RequestListener = async (incoming, outgoing) => {
    const body = await text(incoming).catch(() => undefined);
    // The sender died in the middle of the request.
    if (body === undefined) return;
    const headers = incoming.headers as Record<string, string>;
    const request: ReceivedRequest = { path: incoming.url ?? "", headers, body, events: [] };
    receiver.requests.push(request);
    let answer: Answer = 400;
    try {
      request.events = verify(request, receiver.secret);
      answer = queued.shift() ?? (await receiver.answer?.(request)) ?? 200;
    } catch (error) {
      receiver.failures.push(error);
    }
    if (answer === "reset") outgoing.destroy();
    if (typeof answer === "string") return;
    const reply = typeof answer === "number" ? { status: answer } : answer;
    request.status = reply.status;
    if (reply.status < 300) receiver.events.push(...request.events);
    outgoing.writeHead(reply.status, reply.headers).end(reply.body);
  };
  const server = options.tls ? createTlsServer(options.tls, handle) : createServer(handle);
  // Closing an idle connection can race with its reuse, and would show as a failed attempt.
  server.keepAliveTimeout = 0;
  await once(server.listen(options.port ?? 0, "127.0.0.1"), "listening");

  const receiver = {
    url: `${options.tls ? "https" : "http"}://127.0.0.1:${(server.address() as AddressInfo).port}/hook`,
    /** Give it to the webhook, or assign the one that the webhook made. */
    secret: options.secret ?? `whsec_${randomBytes(24).toString("base64")}`,
    /** Every request, whatever its answer. */
    requests: [] as ReceivedRequest[],
    /** The events that were acknowledged, in that order. */
    events: [] as ReceivedEvent[],
    failures: [] as unknown[],
    /** Decides each answer, and may be assigned at any time. */
    answer: options.answer,
    /** Answers for the next requests, ahead of `answer`. */
    answerNext: (...answers: Answer[]) => void queued.push(...answers),
    /** The acknowledged events, as in `added default/web-0`. */
    summary: (): string[] =>
      receiver.events.map(({ type, subject }) => `${type.split(".").at(-1)} ${subject ?? ""}`.trim()),
    async close() {
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
      if (receiver.failures.length > 0) throw new AggregateError(receiver.failures, `${receiver.failures[0]}`);
    },
  };
  return receiver;
}

function verify({ headers, body }: ReceivedRequest, secret: string): ReceivedEvent[] {
  new Webhook(secret).verify(body, headers);
  if (!headers["content-type"]?.startsWith("application/cloudevents")) return [];
  for (const event of [HTTP.toEvent({ headers, body })].flat()) new CloudEvent(event).validate();
  const events: ReceivedEvent[] = [JSON.parse(body)].flat();
  // The package would make up an id that is missing.
  if (events.some((event) => !event.id)) throw new Error("An event has no id.");
  return events;
}
