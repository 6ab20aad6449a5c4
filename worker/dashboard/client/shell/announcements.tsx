/** What must reach the user whatever is closed or opened meanwhile: the outcome of a write, and a secret. */
import type { VNode } from "preact";
import { sentence } from "../format.ts";
import { useWindowValue } from "../hooks/use-window-value.ts";
import { tinted } from "../ui/badge.tsx";
import { CopyButton } from "../ui/copy-button.tsx";
import { Dialog } from "../ui/dialog.tsx";

interface Announcement {
  tone: "good" | "bad";
  text: string;
  /** It is shown once, in a dialog. */
  secret?: { noun: string; value: string };
}

const EVENT = "watchpost:announcement";
const SUCCESS_MS = 12_000;
let shown: Announcement[] = [];
const read = (): Announcement[] => shown;

function show(next: Announcement[]): void {
  shown = next;
  dispatchEvent(new Event(EVENT));
}

addEventListener("watchpost:session", () => show([]));

const dismiss = (announcement: Announcement): void => show(shown.filter((each) => each !== announcement));

export function announce(announcement: Announcement): void {
  show([...shown.filter(({ tone, secret }) => tone === "bad" || secret), announcement]);
  if (announcement.tone === "good" && !announcement.secret) setTimeout(dismiss, SUCCESS_MS, announcement);
}

export function Announcements(): VNode {
  const all = useWindowValue(EVENT, read);
  const first = all.find(({ secret }) => secret);
  return (
    <>
      <div class="stack tight toasts" role="log" aria-label="Outcomes">
        {all
          .filter(({ secret }) => !secret)
          .map((each) => (
            <div key={each} class="notice row" style={tinted(each.tone)}>
              <p class="grow">{sentence(each.text)}</p>
              <button type="button" class="quiet" aria-label="Dismiss" onClick={() => dismiss(each)}>
                ✕
              </button>
            </div>
          ))}
      </div>
      {first && <SecretDialog key={first} announcement={first} />}
    </>
  );
}

function SecretDialog({ announcement }: { announcement: Announcement }): VNode | null {
  if (!announcement.secret) return null;
  const { noun, value } = announcement.secret;
  const onClose = (): void => dismiss(announcement);
  return (
    <Dialog title={`Save the ${noun}`} onClose={onClose}>
      <p>
        {announcement.text} This {noun} is shown only this once.
      </p>
      {/* It takes the focus, so that one more Enter presses no button. */}
      <pre class="secret" tabIndex={-1} data-focus>
        {value}
      </pre>
      <div class="row end">
        <CopyButton text={value} what={noun} />
        <button type="button" class="primary" onClick={onClose}>
          Done
        </button>
      </div>
    </Dialog>
  );
}
