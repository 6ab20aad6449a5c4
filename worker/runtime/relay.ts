/**
 * Cloudflare lets a Durable Object wait for six answers at a time. A relay is another object, which makes six more
 * requests for it. It answers at once and gives the outcome in its body, so the caller does not wait for headers.
 */
import { DurableObject } from "cloudflare:workers";
import type { Fetch } from "../../src/kube/connection.ts";
import { messageOf } from "../../src/kube/errors.ts";
import { readAnswer } from "../base/answer.ts";
import type { Platform, PostTerms } from "../base/platform.ts";
import type { Env } from "../fleet/index.ts";
import { answerMcp, app } from "../routes/index.ts";
import { bindingFetch, cloudflareFetch, queueFetch } from "./cloudflare-fetch.ts";

/** It is the first line of the body, since Cloudflare logs URLs and headers, and these can hold credentials. */
type Order = PostTerms & {
  slot: number;
  binding: string | undefined;
  url: string;
  headers: RequestInit["headers"];
};
type Outcome = { status: number; headers: [string, string][]; text?: string } | { error: string };

const SLOTS = 6;
const NEWLINE = 10;
/** The caller's timeout is to come first, and be the one that is reported. */
const GRACE_MS = 100;

/** The relays of one cluster. `owner` tells them from those of the others. */
export function relaysOf({ RELAYS }: Env, owner: string): Platform["relay"] {
  if (!RELAYS) return undefined;
  return (slot, { timeoutMs, readsAnswer }, binding): Fetch =>
    async (url, { headers, body, signal }) => {
      const relay = RELAYS.getByName(`${owner} ${Math.floor(slot / SLOTS)}`);
      const order: Order = { slot: slot % SLOTS, timeoutMs: timeoutMs + GRACE_MS, readsAnswer, binding, url, headers };
      const call = { method: "POST", body: new Blob([JSON.stringify(order), "\n", body as Uint8Array]), signal };
      const outcome = await (await relay.fetch("https://relay.invalid/", call)).json<Outcome>();
      if ("error" in outcome) throw new Error(outcome.error);
      return new Response(outcome.text || null, outcome);
    };
}

/** It stores nothing, and is awake only while it has a request under way. */
export class RelayObject extends DurableObject<Env> {
  readonly #requests = new Map<number, AbortController>();

  override async fetch(request: Request): Promise<Response> {
    const bytes = await request.bytes();
    const end = bytes.indexOf(NEWLINE);
    const outcome = this.#post(JSON.parse(new TextDecoder().decode(bytes.subarray(0, end))), bytes.subarray(end + 1));
    const body = new ReadableStream({
      async start(controller) {
        controller.enqueue(new TextEncoder().encode(JSON.stringify(await outcome)));
        controller.close();
      },
    });
    return new Response(body);
  }

  /** The relay named `mcp` lends its CPU time to an assistant's tools. */
  mcp(request: Request): Promise<Response> {
    return answerMcp(app, request, this.env);
  }

  /** A slot's earlier request has been given up. It is ended, since one that queued behind it could arrive out of order. */
  async #post({ slot, timeoutMs, readsAnswer, binding, url, headers }: Order, body: Uint8Array): Promise<Outcome> {
    const request = new AbortController();
    this.#requests.get(slot)?.abort();
    this.#requests.set(slot, request);
    const timer = setTimeout(() => request.abort(), timeoutMs);
    const end = (): void => {
      clearTimeout(timer);
      if (this.#requests.get(slot) === request) this.#requests.delete(slot);
    };
    try {
      const send = binding ? (queueFetch(this.env, binding) ?? bindingFetch(this.env, binding)) : cloudflareFetch;
      if (!send) throw new Error("the Worker has no such binding any more");
      const response = await send(url, {
        method: "POST",
        headers,
        body,
        redirect: "manual",
        signal: request.signal,
      });
      const answer = readAnswer(response.body).finally(end);
      return { status: response.status, headers: [...response.headers], text: readsAnswer ? await answer : "" };
    } catch (error) {
      end();
      return { error: messageOf(error) };
    }
  }
}
