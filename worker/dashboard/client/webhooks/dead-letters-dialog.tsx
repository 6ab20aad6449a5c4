import type { VNode } from "preact";
import { request } from "../api/request.ts";
import type { DeadLetterSummary } from "../api/types.ts";
import { age, lastPart, plural, sentence } from "../format.ts";
import { useAction } from "../hooks/use-action.ts";
import { usePages } from "../hooks/use-pages.tsx";
import { Badge } from "../ui/badge.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { ConfirmButton } from "../ui/form-dialog.tsx";
import { Outcome } from "../ui/notice.tsx";
import { Empty, LoadedList } from "../ui/states.tsx";
import { Table } from "../ui/table.tsx";

const NONE = <Empty title="No dead letters">An event lands here once its every attempt has failed.</Empty>;

async function retry(path: string): Promise<string> {
  const { queued, overtaken } = await request<{ queued: number; overtaken: number }>("POST", `${path}/retry`);
  const dropped = overtaken > 0 ? ` Dropped ${plural(overtaken, "event")} that a later one had overtaken.` : "";
  return `Queued ${plural(queued, "event")} again.${dropped}`;
}

export function DeadLettersDialog({ name, path, onClose }: { name: string; path: string; onClose(): void }): VNode {
  const pages = usePages<DeadLetterSummary>(path);
  const action = useAction();
  return (
    <Dialog title={`Dead letters of ${name}`} wide onClose={onClose}>
      <Outcome action={action} />
      <LoadedList query={pages} empty={NONE}>
        {(letters) => (
          <>
            <div class="row">
              <p class="grow muted">Every attempt to send these events failed.</p>
              <ConfirmButton verb="Discard" target="all dead letters" work={() => request("DELETE", path)}>
                The receiver will never get these events.
              </ConfirmButton>
              <button
                type="button"
                class="primary"
                aria-disabled={action.busy}
                onClick={() => action.run(() => retry(path))}
              >
                Retry all
              </button>
            </div>
            <Table
              label="Dead letters"
              items={letters}
              columns={{
                Object: ({ subject, watch }) => <strong>{subject ?? watch}</strong>,
                Event: ({ type }) => <Badge state={lastPart(type)} />,
                Age: ({ time }) => <span class="whole">{age(time)}</span>,
                Attempts: ({ attempts }) => attempts,
                "Last error": ({ lastError, overtaken }) => (
                  <div>
                    {sentence(lastError?.message ?? "")}
                    {overtaken && <p class="note">A later event has overtaken it, so a retry drops it.</p>}
                  </div>
                ),
              }}
            />
          </>
        )}
      </LoadedList>
      {pages.pager}
    </Dialog>
  );
}
