import type { VNode } from "preact";
import { type Alert, clusterPath, type Webhook, type WebhookPreview } from "../../../../src/api/index.ts";
import { takesAlert } from "../../../../src/display/delivery.ts";
import { parseExact, parseOrUndefined } from "../../../../src/kube/json.ts";
import type { WebhookSettings } from "../../../settings/webhook.ts";
import { sentence } from "../format.ts";
import type { ClusterState } from "../hooks/use-cluster-state.ts";
import * as field from "../settings/fields.tsx";
import { Preview, type Trial } from "../settings/preview.tsx";
import { type Fields, type Settings, SettingsButton } from "../settings/settings-button.tsx";
import { Notice } from "../ui/notice.tsx";
import { topWatches } from "../watches/sets.ts";

const TYPES = ["added", "updated", "deleted"];
const FORMATS: Record<WebhookSettings["format"], string> = {
  cloudevents: "CloudEvents",
  slack: "Slack",
  teams: "Microsoft Teams",
  discord: "Discord",
  pagerduty: "PagerDuty",
  alertmanager: "Alertmanager",
  otlp: "OpenTelemetry logs (OTLP)",
};
const LEFT_OUT = {
  types: "its type is not chosen",
  trigger: "it is not an update that counts",
  filter: "the filter is not true",
};

function fieldsOf({ watches, alerts }: ClusterState, webhook: Webhook | undefined): Fields<WebhookSettings> {
  const isRare = true;
  const has = (name: string): boolean => !!webhook?.status.credentials.some((each) => each.split(".")[0] === name);
  const names = (items: { name: string }[]): string[] => items.map(({ name }) => name);
  return {
    url: field.writeOnly(field.text, "URL", has("url"), {
      placeholder: "https://example.com/hook",
      hint: webhook
        ? `It now leads to ${webhook.status.origin}.`
        : "Only its origin is shown afterwards. PagerDuty needs none.",
    }),
    watches: field.choices("Watches", names(topWatches(watches))),
    alerts: field.choices("Alerts", [["*", "every alert"], ...names(alerts)]),
    types: field.choices("Event types", TYPES),
    format: field.choice("Format", Object.entries(FORMATS)),
    filter: field.code("Filter", {
      placeholder: 'object.status.phase == "Failed"',
      hint: "CEL over object, oldObject, type, alert, severity, owner and namespaceObject.",
    }),
    text: field.code("Text", {
      placeholder: "{{ object.metadata.name }} has changed",
      hint: "A template, for a chat, PagerDuty, Alertmanager or OTLP.",
    }),
    showValues: field.flag("Show every value in messages", {
      isRare,
      hint: "Also variables, arguments and files. What looks like a credential stays hidden.",
    }),
    existing: field.flag("Also send the objects that exist now"),
    health: field.flag("Also say when a watch stalls", { isRare }),
    repeatSeconds: field.number("Remind after, in seconds", { isRare, hint: "For as long as an alert fires." }),
    paused: field.flag("Paused", { isRare, hint: "Hold events, and lose none." }),
    trigger: field.wordOrPointers("Updates that count", {
      isRare,
      placeholder: "any",
      suggestions: ["any", "generation"],
      hint: "any, generation, or JSON Pointers such as /spec/replicas.",
    }),
    once: field.group({
      seconds: field.number("At most once in, in seconds", { hint: "For each object." }),
      key: field.code("Or for each value of", { hint: "CEL. A new value is sent at once." }),
    }),
    mode: field.choice(
      "Waiting updates",
      [
        ["every", "Send each"],
        ["latest", "Merge into the latest"],
      ],
      { isRare },
    ),
    include: field.choices("With each update", ["oldObject", "patch"], { isRare }),
    body: field.json("Body", { isRare, hint: "JSON in place of the CloudEvent. Each string is a template." }),
    message: field.code("Slack message", { isRare, hint: "A CEL string, in place of Text." }),
    routingKey: field.writeOnly(field.password, "PagerDuty key", has("routingKey"), { isRare }),
    headers: field.writeOnly(field.headers, "Headers", has("headers"), { isRare, placeholder: "Name: value" }),
    secret: field.password("Signing secret", {
      isRare,
      placeholder: webhook ? "Leave empty to keep it." : "Leave empty to have one made.",
    }),
    binding: field.text("Binding", { isRare, hint: "A service binding or a Queue, in place of the network." }),
    batch: field.number("Events in a request", { isRare, placeholder: "1, or 100 for OTLP" }),
    concurrency: field.number("Requests at once", { isRare, placeholder: "16" }),
    ratePerSecond: field.number("Requests a second", { isRare, placeholder: "The service's limit, if any" }),
    timeoutSeconds: field.number("Timeout, in seconds", { isRare, placeholder: "15" }),
    retrySeconds: field.numbers("Delays between attempts, in seconds", {
      isRare,
      placeholder: "1, 5, 30, …",
      hint: "Or none, for one attempt.",
    }),
  };
}

function Verdict({ of, body, leftOut, error }: WebhookPreview & { of: string }): VNode {
  const sent = !error ? "would be sent" : body ? "would be sent with the default text" : "could not be sent";
  return (
    <>
      <Notice tone={leftOut || error ? "warn" : "good"}>
        {of} {leftOut ? `would be left out: ${LEFT_OUT[leftOut]}` : sent}.
      </Notice>
      {error && <Notice tone="bad">{sentence(error.message)}</Notice>}
      {body && <pre class="json">{JSON.stringify(parseOrUndefined(body, parseExact), null, 2) ?? body}</pre>}
    </>
  );
}

export function AddOrEditWebhook({ state, webhook }: { state: ClusterState; webhook?: Webhook }): VNode {
  const { cluster } = state;
  const plan = (settings: Settings): Trial[] => {
    const { watches = [], alerts = [] } = settings as Partial<WebhookSettings>;
    const taken = state.alerts.filter(({ name }) => takesAlert({ alerts }, name));
    const filledOf = ({ status }: Alert): string | undefined =>
      state.watches.find(({ name, status: { objects } }) => objects > 0 && status.watches.includes(name))?.name;
    const alert = taken.find(filledOf) ?? taken[0];
    // Nothing is sent, so a new one need not know where to yet.
    const standIns = !webhook && {
      url: settings.url ?? "https://example.com",
      routingKey: settings.routingKey ?? (settings.format === "pagerduty" ? "KEY" : null),
    };
    const body = { ...settings, ...standIns };
    const ofAlert = alert ? [{ watch: filledOf(alert) ?? alert.watch, body, query: { alert: alert.name } }] : [];
    return alert && watches.length === 0 ? ofAlert : [{ watch: watches[0], body }, ...ofAlert];
  };
  return (
    <SettingsButton
      noun="webhook"
      collection={clusterPath(cluster, "webhooks")}
      fields={fieldsOf(state, webhook)}
      item={webhook}
      defaults={{ types: TYPES }}
      example="audit"
      preview={(draft) => (
        <Preview<WebhookPreview> cluster={cluster} collection="webhooks" draft={draft} plan={plan}>
          {(answer, subject, { query }) => (
            <Verdict
              of={query ? `The alert ${query.alert}, firing for ${subject},` : `The last event of ${subject}`}
              {...answer}
            />
          )}
        </Preview>
      )}
    />
  );
}
