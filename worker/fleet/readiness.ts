import { messageOf } from "../../src/kube/errors.ts";
import { report } from "../base/platform.ts";
import { Refusal } from "../base/refusal.ts";
import { answerWithin } from "./answer-within.ts";
import { directoryOf, type Env, NO_RELAYS } from "./env.ts";

/** Anyone may ask, so an answer serves for this long. */
const FRESH_MS = 2000;

let workedAt = -Infinity;

/** Throws unless storage works. On a disk of one's own that takes a write. Cloudflare would bill each, so there it reads. */
export async function checkStorage(env: Env): Promise<void> {
  if (Date.now() - workedAt < FRESH_MS) return;
  try {
    const directory = directoryOf(env);
    await answerWithin<unknown>(env.WATCHPOST_NETWORK ? directory.touch() : directory.names());
    workedAt = Date.now();
  } catch (error) {
    report("error", `storage does not work: ${messageOf(error)}`);
    throw new Refusal("unavailable", "storage does not work. The Worker's log has the cause.");
  }
}

export async function checkReady(env: Env): Promise<void> {
  await checkStorage(env);
  if (!env.RELAYS) throw new Refusal("unavailable", NO_RELAYS);
}
