import { createHmac } from "node:crypto";
import type { Dice } from "./dice.ts";
import { type Fail, Judge, type Seen } from "./judge.ts";
import type { Machine } from "./machine.ts";
import { BIG, type Truth } from "./truth.ts";

const KEY = Buffer.alloc(24, 7);
export const SECRET = `whsec_${KEY.toString("base64")}`;

export interface ReceiverContext {
  clock: { after(ms: number, callback: () => void): () => void };
  dice: Dice;
  truth: Truth;
  machine(): Machine;
  upgrades: boolean;
  fail: Fail;
  trace(line: string): void;
}

type Answer = number | "reset" | "hang" | "lose-answer";

/** A webhook's receiver. It misbehaves as told, keeps a mirror, and checks each request. */
export class Receiver {
  readonly #context: ReceiverContext;
  readonly #texts = new Map<string, string>();
  readonly #lastId = new Map<string, string>();
  readonly #inFlight = new Set<object>();
  readonly #busy = new Set<string>();
  /** For each acknowledged id, the machine's lapses at the time. */
  readonly #acknowledged = new Map<string, number>();
  readonly #mirror = new Map<string, { line: string; sequence: string }>();
  readonly name: string;
  /** What each id, and each sequence of a change, has stood for. These hold even when Watchpost is restored. */
  readonly #meanings = new Map<string, string>();
  #syncedAt = "";
  /** It has been sent every event for as long as it has existed, if its settings allow. */
  #unbroken = true;
  /** What the counts in its webhook's status must agree with. */
  readonly tally = {
    requests: 0,
    failures: 0,
    changes: 0,
    ofSyncs: 0,
    overtaken: 0,
    merges: false,
    resynced: false,
    replayed: false,
  };
  judge: Judge;
  settings: Record<string, unknown>;
  /** No setting has left out any event. */
  unfiltered: boolean;
  failureRate = 0;
  delaysMs = [0, 1, 5, 40, 300];
  outage = false;
  /** How many the last request had. */
  signatures = 0;
  poison = new Set<string>();
  acknowledgedThrough = "";
  /** The last replay that was asked for, and the sequences of all marked events. */
  replay: { after: string; through: string } | undefined;
  readonly replayed = new Set<string>();

  constructor(context: ReceiverContext, name: string, settings: Record<string, unknown>) {
    this.#context = context;
    this.name = name;
    this.settings = { url: `https://receiver.invalid/${name}`, secret: SECRET, watches: ["w"], ...settings };
    this.unfiltered = !["types", "trigger", "filter", "once"].some((setting) => setting in settings);
    this.judge = this.#newJudge();
    this.tally.merges = settings.mode === "latest";
  }

  /** The objects of a deleted watch go with no event. */
  watchDeleted() {
    this.#unbroken = false;
  }

  /** Watchpost has gone back to a copy of its database, so it may send anything again that followed the copy. */
  watchpostRestored() {
    this.replay = undefined;
    this.#startOver();
  }

  expectReplay() {
    const { seen } = this.judge;
    this.#startOver();
    for (const n of seen) this.judge.seen.add(n);
    this.tally.replayed = true;
  }

  #startOver() {
    this.#unbroken = false;
    this.#syncedAt = this.acknowledgedThrough = "";
    this.judge = this.#newJudge();
    for (const map of [this.#texts, this.#lastId, this.#acknowledged]) map.clear();
  }

  get mirror() {
    return [...this.#mirror.values()].map(({ line }) => line).sort();
  }

  /** So far it has been sent every event, though perhaps merged. */
  get whole() {
    const { lost } = this.#context.machine().cluster.webhooks.get(this.name).outbox.status;
    const neverDead = ((this.settings.retrySeconds as number[]) ?? []).length > 100;
    return this.unfiltered && this.settings.existing === true && neverDead && lost === 0 && this.#unbroken;
  }

  receive({ headers, body, signal }: RequestInit): Promise<Response> {
    const { clock, dice, fail, trace, machine } = this.#context;
    const inFlight = this.#inFlight;
    const text = Buffer.from(body as Uint8Array).toString();
    const signed = headers as Record<string, string>;
    const signature = createHmac("sha256", KEY).update(
      `${signed["webhook-id"]}.${signed["webhook-timestamp"]}.${text}`,
    );
    const signatures = signed["webhook-signature"].split(" ");
    this.signatures = signatures.length;
    if (!signatures.includes(`v1,${signature.digest("base64")}`)) fail("faithful", "a bad signature");
    const events = [JSON.parse(text)].flat();
    const objects = events.filter(({ subject }) => subject);
    if (text.split(`"big":${BIG}`).length <= objects.length) fail("faithful", "a 64-bit integer was rounded");
    if (text.includes('"noise"')) fail("faithful", "a dropped field was sent");

    const answer = this.#answer(events.map(({ subject }) => subject));
    trace(`${this.name} <- ${events.map(describe).join(", ")} => ${answer}`);
    for (const event of events) this.#check(event);
    this.tally.requests++;
    if (answer !== 200) this.tally.failures++;
    else for (const { data } of events) this.tally[data.syncId ? "ofSyncs" : "changes"]++;
    if (inFlight.add(events).size > Number(this.settings.concurrency ?? 16))
      fail("bounded", "too many requests in flight");
    if (answer === 200 || answer === "lose-answer") for (const event of events) this.#apply(event);

    return new Promise((resolve, reject) => {
      const end = () => {
        if (inFlight.delete(events)) for (const { subject } of events) this.#busy.delete(subject);
      };
      const respond = () => {
        end();
        if (typeof answer !== "number") return reject(new TypeError("connection reset"));
        if (answer === 200) for (const { id } of events) this.#acknowledged.set(id, machine().lapses);
        const headers = new Map(answer === 429 ? [["retry-after", "3"]] : []);
        resolve({ ok: answer === 200, status: answer, headers, body: null } as unknown as Response);
      };
      const cancel = answer === "hang" ? () => {} : clock.after(dice.pick(this.delaysMs), respond);
      signal?.addEventListener("abort", () => {
        cancel();
        end();
        reject(signal.reason);
      });
    });
  }

  #newJudge() {
    return new Judge(this.#context.truth, (guarantee, what) => this.#context.fail(guarantee, `${this.name}: ${what}`));
  }

  #answer(subjects: string[]): Answer {
    const { dice } = this.#context;
    if (subjects.some((subject) => this.poison.has(subject))) return 422;
    if (this.outage) return 503;
    if (!dice.chance(this.failureRate)) return 200;
    return dice.chance(0.03) ? 410 : dice.pick([500, 503, 400, 429, 302, "reset", "hang", "lose-answer"]);
  }

  #check(event: ReturnType<typeof JSON.parse>) {
    const { machine, truth } = this.#context;
    const { id, subject: key, sequence, data } = event;
    const fail = (guarantee: string, why: string) =>
      this.#context.fail(guarantee, `${this.name}: ${describe(event)} ${why}`);
    if (this.#busy.has(key)) fail("no stale event", "while another request for its key is in flight");
    this.#busy.add(key);
    // Format 1 had no place for these, so the way back to it loses them.
    const text = JSON.stringify(event, (field, value) =>
      this.#context.upgrades && field.startsWith("happened") ? undefined : value,
    );
    const earlier = this.#texts.get(id);
    const lastId = this.#lastId.get(key);
    this.#texts.set(id, text);
    this.#lastId.set(key, id);
    const { isPartial, completeAt = 0, since = 0 } = machine().cluster.watches.find("w")?.record ?? {};
    if (!key && isPartial && Number(sequence) > since)
      fail("never wrong unseen", "while the first list lacks a namespace");
    // A `synced` event that waited for a forbidden namespace has the sequence of its marker.
    if (sequence <= this.acknowledgedThrough && (key || Number(sequence) > completeAt))
      fail("at least once", "is at or before acknowledgedThrough");
    if (sequence < this.#syncedAt || (key && sequence === this.#syncedAt))
      fail("no stale event", "follows a later synced");
    const isInReplay = !data.syncId && this.replay && sequence > this.replay.after && sequence <= this.replay.through;
    if (isInReplay ? !data.replayed : data.replayed && !this.tally.replayed) fail("faithful", "has the wrong mark");
    if (data.replayed) this.replayed.add(sequence);
    const meaning = `${event.type} ${key} ${data.object?.data.n}`;
    for (const name of data.syncId ? [id] : [id, sequence]) {
      if ((this.#meanings.get(name) ?? meaning) !== meaning) fail("at least once", `uses ${name} again`);
      this.#meanings.set(name, meaning);
    }
    if (earlier !== undefined) {
      if (earlier !== text) fail("at least once", "has changed");
      if (key && lastId !== id) fail("no stale event", "is repeated after a later event");
      if (this.#acknowledged.get(id) === machine().lapses) fail("at least once", "is repeated though acknowledged");
      return;
    }
    if (!key) return;
    const type = event.type.split(".").at(-1);
    const { metadata, data: content } = data.object;
    const seen: Seen = {
      type,
      key,
      uid: metadata.uid,
      n: content.n,
      oldN: data.oldObject?.data.n,
      ...data,
      ofSync: !!data.syncId,
    };
    this.judge.check(seen, this.whole);
    if (this.settings.filter && content.n % 2) fail("no false event", "does not pass the filter");
    const watch = machine().cluster.watches.find("w");
    if (!watch || truth.restores + truth.rescopes > 0) return;
    if (!watch.record.synced) fail("cache first", "before the first list is complete");
    const cached = JSON.parse(watch.objects.get(metadata) ?? "null");
    this.judge.checkCache(seen, cached ? { uid: cached.metadata.uid, n: cached.data.n } : undefined);
  }

  #apply({ type, subject, sequence, data }: ReturnType<typeof JSON.parse>) {
    if (type.endsWith("synced")) {
      this.#syncedAt = sequence;
      for (const [key, row] of this.#mirror) if (row.sequence < sequence) this.#mirror.delete(key);
    } else if (type.endsWith("deleted")) {
      this.#mirror.delete(subject);
    } else {
      this.#mirror.set(subject, { line: `${subject} ${data.object.metadata.uid} ${data.object.data.n}`, sequence });
    }
  }
}

function describe({ type, subject = "", sequence, data }: ReturnType<typeof JSON.parse>) {
  return `#${sequence.slice(-4)} ${type.split(".").at(-1)} ${subject} n=${data.object?.data.n} ${data.cause ?? ""}`;
}
