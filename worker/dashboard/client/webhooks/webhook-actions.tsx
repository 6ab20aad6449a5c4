import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { clusterPath, request } from "../api/request.ts";
import type { TestResult, Webhook } from "../api/types.ts";
import { useAction } from "../hooks/use-action.ts";
import type { ClusterState } from "../hooks/use-cluster-state.ts";
import { Button } from "../ui/button.tsx";
import { ConfirmButton } from "../ui/confirm-button.tsx";
import { Outcome } from "../ui/notice.tsx";
import { DeadLettersDialog } from "./dead-letters-dialog.tsx";
import { ExplainDialog } from "./explain-dialog.tsx";

async function sendTest(path: string): Promise<string> {
  const { ok, status, durationMs, error } = await request<TestResult>("POST", `${path}/test`);
  if (!ok) throw new Error(`The test event did not arrive: ${error?.message ?? `HTTP ${status}`}`);
  return `The receiver took the test event: HTTP ${status} in ${Math.round(durationMs)} ms.`;
}

export function WebhookActions({ state, webhook }: { state: ClusterState; webhook: Webhook }): VNode {
  const { name, paused, status } = webhook;
  const path = clusterPath(state.cluster, "webhooks", name);
  const action = useAction();
  const [dialog, setDialog] = useState<"dead-letters" | "explain">();
  const close = (): void => setDialog(undefined);
  // Any write enables a webhook that a 410 disabled.
  const stopped = paused || status.phase === "disabled";
  return (
    <>
      <Outcome action={action} />
      <div class="row actions">
        <Button inactive={action.busy} onClick={() => action.run(() => sendTest(path))}>
          Send test
        </Button>
        <Button
          inactive={action.busy}
          onClick={() => action.run(() => request("PATCH", path, { body: { paused: !stopped } }))}
        >
          {stopped ? "Resume" : "Pause"}
        </Button>
        <Button onClick={() => setDialog("dead-letters")}>Dead letters</Button>
        <Button onClick={() => setDialog("explain")}>Why did an event not arrive?</Button>
        <div class="row end grow">
          <ConfirmButton verb="Resync" target={`webhook ${name}`} work={() => request("POST", `${path}/resync`)}>
            The receiver is sent every current object of {webhook.watches.join(", ")} again, as an added event.
          </ConfirmButton>
          <ConfirmButton verb="Delete" target={`webhook ${name}`} work={() => request("DELETE", path)}>
            Its backlog, its dead letters and its secret go with it.
          </ConfirmButton>
        </div>
      </div>
      {dialog === "dead-letters" && <DeadLettersDialog name={name} path={`${path}/dead-letters`} onClose={close} />}
      {dialog === "explain" && <ExplainDialog state={state} webhook={name} onClose={close} />}
    </>
  );
}
