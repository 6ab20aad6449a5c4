/** The peer's sending half: a queue in memory, and signed CloudEvents with four requests in flight. */
import { createHmac, randomUUID } from "node:crypto";
import { request } from "node:http";
import { SECRET } from "../rig/receiver.ts";

export interface Pod {
  metadata?: { namespace?: string; name?: string; resourceVersion?: string };
}

export interface ForwarderOptions {
  url: string;
  batch: number;
}

const IN_FLIGHT = 4;
const KEY = Buffer.from(SECRET.slice("whsec_".length), "base64");

/** `node:http` takes more code than `fetch`, and less CPU. */
const post = (url: string, headers: Record<string, string>, body: Buffer) =>
  new Promise<number | undefined>((resolve, reject) => {
    request(url, { method: "POST", headers }, (response) =>
      response.resume().on("end", () => resolve(response.statusCode)),
    )
      .on("error", reject)
      .end(body);
  });

/** Without `managedFields`, as Watchpost sends it, so that both sides post the same bytes. */
function envelope(object: Pod) {
  return {
    specversion: "1.0",
    id: randomUUID(),
    source: "/clusters/bench/watches/pods",
    type: "com.example.object.updated",
    subject: `${object.metadata?.namespace}/${object.metadata?.name}`,
    time: new Date().toISOString(),
    datacontenttype: "application/json",
    data: { object: { ...object, metadata: { ...object.metadata, managedFields: undefined } } },
  };
}

export function createForwarder({ url, batch }: ForwarderOptions) {
  let queue: Pod[] = [];
  let head = 0;
  let senders = 0;

  async function drain() {
    senders++;
    while (head < queue.length) {
      const events = queue.slice(head, head + batch).map(envelope);
      head += events.length;
      if (head * 2 >= queue.length) [queue, head] = [queue.slice(head), 0];
      const body = Buffer.from(JSON.stringify(batch > 1 ? events : events[0]));
      const [{ id }] = events;
      const timestamp = String(Math.floor(Date.now() / 1000));
      const signature = createHmac("sha256", KEY).update(`${id}.${timestamp}.`).update(body).digest("base64");
      const headers = {
        "content-type": `application/cloudevents${batch > 1 ? "-batch" : ""}+json`,
        "webhook-id": id,
        "webhook-timestamp": timestamp,
        "webhook-signature": `v1,${signature}`,
      };
      const status = await post(url, headers, body);
      if (status !== 204) throw new Error(`the receiver answered ${status}`);
    }
    senders--;
  }

  return (object: Pod) => {
    queue.push(object);
    if (senders < IN_FLIGHT) void drain();
  };
}
