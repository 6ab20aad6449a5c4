import type { VNode } from "preact";
import { clusterPath, type DeadLetterSummary } from "../../../../src/api/index.ts";
import { typeOf } from "../../../../src/display/events.ts";
import { plural } from "../../../../src/display/words.ts";
import { api } from "../api/api.ts";
import { age, sentence } from "../format.ts";
import { useAction } from "../hooks/use-action.ts";
import type { ClusterState } from "../hooks/use-cluster-state.ts";
import { usePages } from "../hooks/use-pages.tsx";
import { closeDialog, useParams } from "../shell/route.ts";
import { Badge } from "../ui/badge.tsx";
import { Button } from "../ui/button.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { ConfirmButton } from "../ui/form-dialog.tsx";
import { Outcome } from "../ui/notice.tsx";
import { Empty, LoadedList, Missing } from "../ui/states.tsx";
import { Table } from "../ui/table.tsx";

const NONE = <Empty title="No dead letters">An event lands here once its every attempt has failed.</Empty>;

async function retry(path: string): Promise<string> {
  const { queued, overtaken } = await api.json<{ queued: number; overtaken: number }>("POST", `${path}/retry`);
  const dropped = overtaken > 0 ? ` Dropped ${plural(overtaken, "event")} that a later one had overtaken.` : "";
  return `Queued ${plural(queued, "event")} again.${dropped}`;
}

export function DeadLettersDialog({ state }: { state: ClusterState }): VNode {
  const { of = "" } = useParams();
  const isKnown = state.webhooks.some(({ name }) => name === of);
  return (
    <Dialog title={`Dead letters of ${of}`} wide onClose={closeDialog}>
      {isKnown ? (
        <DeadLetters path={clusterPath(state.cluster, "webhooks", of, "dead-letters")} />
      ) : (
        <Missing noun="webhook" name={of} />
      )}
    </Dialog>
  );
}

function DeadLetters({ path }: { path: string }): VNode {
  const pages = usePages<DeadLetterSummary>(path);
  const action = useAction();
  // "Queued again" is no longer the news once they have failed again.
  const isBack = action.done && pages.data?.items.length;
  return (
    <>
      <Outcome action={isBack ? { ...action, done: undefined } : action} />
      <LoadedList query={pages} empty={NONE}>
        {(letters) => (
          <>
            <div class="row">
              <p class="grow muted">Every attempt to send these events failed.</p>
              <ConfirmButton verb="Discard" target="all dead letters" work={() => api.json("DELETE", path)}>
                <p>The receiver will never get these events.</p>
              </ConfirmButton>
              <Button needs="write" class="primary" busy={action.busy} onClick={() => action.run(() => retry(path))}>
                Retry all
              </Button>
            </div>
            <Table
              label="Dead letters"
              items={letters}
              columns={{
                Object: ({ subject, watch }) => <strong>{subject ?? watch}</strong>,
                Event: ({ type }) => <Badge state={typeOf(type)} />,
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
    </>
  );
}
