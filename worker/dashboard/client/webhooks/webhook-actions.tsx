import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { clusterPath, type TestResult, type Webhook } from "../../../../src/api/index.ts";
import { plural } from "../../../../src/display/words.ts";
import { api, fieldError } from "../api/api.ts";
import { clock, isoTime, localTime } from "../format.ts";
import { useAction } from "../hooks/use-action.ts";
import type { ClusterState } from "../hooks/use-cluster-state.ts";
import { announce } from "../shell/announcements.tsx";
import { go, linkToDialog } from "../shell/route.ts";
import { Button } from "../ui/button.tsx";
import { TextField, textOf } from "../ui/form.tsx";
import { ConfirmButton, DeleteButton } from "../ui/form-dialog.tsx";
import { Notice, Outcome } from "../ui/notice.tsx";
import { AddOrEditWebhook } from "./webhook-form.tsx";

const HOUR_MS = 3_600_000;

export const isStopped = ({ paused, status }: Webhook): boolean => paused || status.phase === "disabled";

function StoppedNotice({ webhook }: { webhook: Webhook }): VNode | null {
  if (!isStopped(webhook)) return null;
  return <Notice tone="warn">The webhook is {webhook.status.phase}, so nothing is sent until it is resumed.</Notice>;
}

async function sendTest(path: string): Promise<string> {
  const { ok, status, durationMs, error } = await api.json<TestResult>("POST", `${path}/test`);
  if (!ok) throw new Error(`The test event did not arrive: ${error?.message ?? `HTTP ${status}`}`);
  return `The receiver took the test event at ${clock(Date.now())}: HTTP ${status} in ${Math.round(durationMs)} ms.`;
}

export function WebhookActions({ state, webhook }: { state: ClusterState; webhook: Webhook }): VNode {
  const { name, status } = webhook;
  const path = clusterPath(state.cluster, "webhooks", name);
  const action = useAction();
  const [then, setThen] = useState(status);
  // A success is out of date once delivery has failed anew, and a failure once it has worked or has moved.
  const done = status.failures === then.failures ? action.done : undefined;
  const error = status.delivered === then.delivered && status.origin === then.origin ? action.error : undefined;
  const run = (work: () => Promise<unknown>) => () => {
    setThen(status);
    action.run(work);
  };
  // Any write enables a webhook that a 410 disabled.
  const stopped = isStopped(webhook);
  const write = { needs: "write", busy: action.busy } as const;
  const retry = (): Promise<void> =>
    api
      .json<{ pending: number }>("POST", `${path}/retry`)
      .then(({ pending }) => announce({ tone: "good", text: `Attempting ${plural(pending, "waiting event")} now.` }));
  const target = `webhook ${name}`;
  return (
    <>
      <Outcome action={{ ...action, done, error }} />
      <div class="row actions">
        {status.nextAttemptAt && (
          <Button {...write} class="primary" onClick={run(retry)}>
            Retry now
          </Button>
        )}
        <Button {...write} onClick={run(() => sendTest(path))}>
          Send test
        </Button>
        <Button {...write} onClick={run(() => api.json("PATCH", path, { body: { paused: !stopped } }))}>
          {stopped ? "Resume" : "Pause"}
        </Button>
        <Button onClick={() => go(linkToDialog({ open: "dead-letters", of: name }))}>Dead letters</Button>
        <Button onClick={() => go(linkToDialog({ open: "delivery", of: name }))}>Why did an event not arrive?</Button>
        <div class="row end grow buttons">
          <AddOrEditWebhook state={state} webhook={webhook} />
          <Replay path={path} webhook={webhook} />
          {webhook.watches.length > 0 && <Resync path={path} webhook={webhook} />}
          <NewSecret path={path} name={name} />
          <DeleteButton target={target} path={path} mayDrop>
            <p>Its backlog, its dead letters and its secret go with it.</p>
          </DeleteButton>
        </div>
      </div>
    </>
  );
}

function Replay({ path, webhook }: { path: string; webhook: Webhook }): VNode {
  const { name, format } = webhook;
  const replay = async (data: FormData): Promise<string> => {
    const since = isoTime(textOf(data, "since"));
    const { pending } = await api
      .json<{ pending: number }>("POST", `${path}/replay`, { body: { since } })
      .catch((error) => {
        throw error.oldest
          ? fieldError("since", `history reaches back only to ${clock(Date.parse(error.oldest) + 999)}`)
          : error;
      });
    const when = isStopped(webhook) ? "begins once the webhook is resumed" : "has begun";
    return `The replay since ${clock(since)} ${when}, with ${plural(pending, "event")} before any filter.`;
  };
  return (
    <ConfirmButton verb="Replay" target={`webhook ${name}`} danger={false} work={replay}>
      <p>
        Past events are sent once more, {format === "cloudevents" ? "with their first ids" : "as new messages"}. Newer
        events wait behind them.
        {(format === "pagerduty" || format === "alertmanager") && " An alert that is over does not fire again."}
      </p>
      <StoppedNotice webhook={webhook} />
      <SinceField />
    </ConfirmButton>
  );
}

function SinceField(): VNode {
  const [initial] = useState(localTime(Date.now() - HOUR_MS));
  return <TextField label="Since" name="since" type="datetime-local" initial={initial} required />;
}

function Resync({ path, webhook }: { path: string; webhook: Webhook }): VNode {
  const { name, watches, types, filter, format } = webhook;
  // No other format has a synced event.
  const isMirror = format === "cloudevents";
  const share = !types.includes("added") ? "no object" : filter ? "the objects that pass its filter" : "every object";
  const resync = async (): Promise<string> => {
    const synced = await api.json<{ watches: string[] }>("POST", `${path}/resync`);
    const when = isStopped(webhook) ? "once it is resumed" : "now";
    return `The webhook ${name} is sent ${share} of ${plural(synced.watches.length, "watch", "watches")} ${when}${isMirror ? ", and then “synced”" : ""}.`;
  };
  return (
    <ConfirmButton
      verb="Resync"
      target={`webhook ${name}`}
      danger={!isMirror || share !== "every object"}
      work={resync}
      drops={() => api.wouldDrop("POST", `${path}/resync`)}
    >
      <p>
        The receiver is sent {share} of {watches.join(", ")}
        {isMirror ? " as added events, and then a synced event" : ", each as a message of its own"}.
      </p>
      <StoppedNotice webhook={webhook} />
      {isMirror && share !== "every object" && (
        <Notice tone="warn">
          {types.includes("added") ? `The filter ${filter} leaves objects out.` : "Its event types leave out added."} A
          receiver that clears up at a synced event will delete what it was not sent.
        </Notice>
      )}
    </ConfirmButton>
  );
}

function NewSecret({ path, name }: { path: string; name: string }): VNode {
  const renew = async (): Promise<void> => {
    const { secret: value = "" } = await api.json<Webhook>("PATCH", path, { body: { secret: null } });
    announce({
      tone: "good",
      text: `The webhook ${name} has a new secret.`,
      secret: { noun: "signing secret", value },
    });
  };
  return (
    <ConfirmButton verb="New secret" target={`for webhook ${name}`} danger={false} work={renew}>
      <p>The old secret goes on signing for 24 hours, beside the new one. Give the receiver the new one by then.</p>
    </ConfirmButton>
  );
}
