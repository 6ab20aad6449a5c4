import { fromBase64, toBase64 } from "@exodus/bytes/base64.js";
import { isRecord, parseOrUndefined, valueAt } from "../../src/kube/json.ts";
import type { Platform } from "../base/platform.ts";
import type { Database } from "./database.ts";

/** For each kind of record, the fields that hold credentials, as in `settings.token`. */
export type Secrets = Record<string, string[]>;

type Fields = Record<string, unknown>;
type Key = Awaited<ReturnType<typeof crypto.subtle.deriveKey>>;

const SETTING = "WATCHPOST_ENCRYPTION_KEY";
const SHORTEST_KEY = 16;
const IV_BYTES = 12;
const [encoder, decoder] = [new TextEncoder(), new TextDecoder()];

/** Nothing may be written until the key is right, or the credentials would be lost. */
export class KeyError extends Error {}

/**
 * Keeps credentials encrypted in their records, with AES-GCM. WebCrypto cannot run inside a transaction, so all that is
 * stored is decrypted when the cluster opens, and a new value is encrypted before it is saved.
 */
export class Vault {
  readonly #platform: Platform;
  readonly #secrets: Secrets;
  /** The first encrypts. The others only decrypt, so that it can be replaced. */
  readonly #phrases: string[];
  /** By a field and its JSON; and back. */
  readonly #encrypted = new Map<string, string>();
  readonly #plain = new Map<string, string>();
  #keys: Promise<Key[]> | undefined;
  #opened: true | KeyError | undefined;

  constructor(platform: Platform, secrets: Secrets) {
    this.#platform = platform;
    this.#secrets = secrets;
    this.#phrases = (platform.encryptionKey ?? "").split(",").flatMap((phrase) => phrase.trim() || []);
  }

  get isOn(): boolean {
    return this.#phrases.length > 0;
  }

  /** Whether the records can be read. If not, `open` must be awaited. Throws where that has failed. */
  isOpen(db: Database): boolean {
    if (this.#opened instanceof KeyError) throw this.#opened;
    return this.#opened ?? (!this.isOn && this.#records(db).every(({ json }) => !json.sealed));
  }

  /** Decrypts what is stored, and encrypts with the first key whatever has another, or none. */
  async open(db: Database): Promise<void> {
    try {
      const records = this.#records(db);
      await this.#derive();
      for (const { kind, json } of records) await this.prepare(kind, await this.learn(json));
      db.transact(() => {
        for (const { kind, name, json } of records) {
          const text = JSON.stringify(this.hide(kind, this.reveal(json)));
          if (text !== JSON.stringify(json))
            db.run("UPDATE records SET value = ? WHERE kind = ? AND name = ?", text, kind, name);
        }
      });
      this.#opened = true;
    } catch (error) {
      if (!(error instanceof KeyError)) throw error;
      this.#opened = error;
    }
  }

  /** For when the records have been replaced. */
  close(): void {
    this.#opened = undefined;
  }

  /** Gives a stored record with its credentials, or throws `KeyError`. */
  async learn(json: unknown): Promise<unknown> {
    for (const [field, encrypted] of encryptedIn(json)) {
      const { text, isCurrent } = await this.#decrypt(field, encrypted);
      this.#plain.set(encrypted, text);
      if (isCurrent) this.#encrypted.set(`${field} ${text}`, encrypted);
    }
    return this.reveal(json);
  }

  /** To be awaited before a record is saved with new credentials. */
  async prepare(kind: string, record: unknown): Promise<void> {
    for (const [field, text] of this.#credentials(kind, record)) {
      if (this.#encrypted.has(`${field} ${text}`)) continue;
      const [[key], iv] = [await this.#derive(), this.#platform.randomBytes(IV_BYTES)];
      const data = await crypto.subtle.encrypt(cipherFor(field, iv), key as Key, encoder.encode(text));
      const encrypted = toBase64(Uint8Array.from([...iv, ...new Uint8Array(data)]));
      this.#encrypted.set(`${field} ${text}`, encrypted);
      this.#plain.set(encrypted, text);
    }
  }

  /** Moves a record's credentials to its field `sealed`. */
  hide(kind: string, record: unknown): unknown {
    const credentials = this.#credentials(kind, record);
    if (credentials.length === 0) return record;
    const [copy, encrypted] = [structuredClone(record) as Fields, {} as Fields];
    for (const [field, text] of credentials) {
      encrypted[field] = this.#encrypted.get(`${field} ${text}`);
      if (!encrypted[field]) throw new Error(`${field} has not been encrypted`);
      place(copy, field, undefined);
    }
    return { ...copy, sealed: encrypted };
  }

  reveal(json: unknown): unknown {
    if (!isRecord(json) || !isRecord(json.sealed)) return json;
    const { sealed: _, ...record } = structuredClone(json);
    for (const [field, encrypted] of encryptedIn(json))
      place(record, field, JSON.parse(this.#plain.get(encrypted) ?? "null"));
    return record;
  }

  #records(db: Database): { kind: string; name: string; json: Fields }[] {
    const query = "SELECT kind, name, value FROM records WHERE kind IN (SELECT value FROM json_each(?))";
    return db
      .all<{ kind: string; name: string; value: string }>(query, JSON.stringify(Object.keys(this.#secrets)))
      .flatMap(({ kind, name, value }) =>
        [parseOrUndefined(value)].filter(isRecord).map((json) => ({ kind, name, json })),
      );
  }

  #credentials(kind: string, record: unknown): [field: string, text: string][] {
    const fields = (this.isOn && this.#secrets[kind]) || [];
    return fields.flatMap((field) => {
      const value = valueAt(record, field.split("."));
      return value === undefined ? [] : [[field, JSON.stringify(value)]];
    });
  }

  async #decrypt(field: string, encrypted: string): Promise<{ text: string; isCurrent: boolean }> {
    const bytes = fromBase64(encrypted);
    for (const [index, key] of (await this.#derive()).entries()) {
      const cipher = cipherFor(field, bytes.subarray(0, IV_BYTES));
      const data = await crypto.subtle.decrypt(cipher, key, bytes.subarray(IV_BYTES)).catch(() => undefined);
      if (data) return { text: decoder.decode(data), isCurrent: index === 0 };
    }
    const cause = this.isOn ? `with another ${SETTING}` : `and ${SETTING} is not set`;
    throw new KeyError(
      `its credentials are encrypted${this.isOn ? "" : ","} ${cause}. Set it to the key that they were stored with`,
    );
  }

  #derive(): Promise<Key[]> {
    const derive = async (phrase: string): Promise<Key> => {
      if (phrase.length < SHORTEST_KEY) {
        throw new KeyError(
          `${SETTING} has fewer than ${SHORTEST_KEY} characters. Make one with "openssl rand -hex 32"`,
        );
      }
      const material = await crypto.subtle.importKey("raw", encoder.encode(phrase), "HKDF", false, ["deriveKey"]);
      const how = {
        name: "HKDF",
        hash: "SHA-256",
        salt: new Uint8Array(),
        info: encoder.encode("watchpost credentials 1"),
      };
      return crypto.subtle.deriveKey(how, material, { name: "AES-GCM", length: 256 }, false, ["encrypt", "decrypt"]);
    };
    this.#keys ??= Promise.all(this.#phrases.map(derive));
    return this.#keys;
  }
}

/** A value cannot be moved to another field, where it might be shown or sent. */
function cipherFor(field: string, iv: Uint8Array): { name: string; iv: Uint8Array; additionalData: Uint8Array } {
  return { name: "AES-GCM", iv, additionalData: encoder.encode(field) };
}

function encryptedIn(json: unknown): [field: string, encrypted: string][] {
  const encrypted = valueAt(json, ["sealed"]);
  return isRecord(encrypted) ? Object.entries(encrypted as Record<string, string>) : [];
}

function place(record: Fields, field: string, value: unknown): void {
  const path = field.split(".");
  const parent = valueAt(record, path.slice(0, -1));
  if (isRecord(parent)) parent[path.at(-1) ?? ""] = value;
}
