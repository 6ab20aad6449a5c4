import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { clusterPath, queryString } from "../api/request.ts";
import type { Explanation, List } from "../api/types.ts";
import { age, lastPart, sentence } from "../format.ts";
import type { ClusterState } from "../hooks/use-cluster-state.ts";
import { useQuery } from "../hooks/use-query.ts";
import { Badge } from "../ui/badge.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { Form, nameOption, SelectField, TextField } from "../ui/form.tsx";
import { Empty, LoadedList } from "../ui/states.tsx";
import { Table } from "../ui/table.tsx";

interface Props {
  state: ClusterState;
  webhook: string | undefined;
  subject?: string;
  onClose(): void;
}

export function ExplainDialog({ state: { cluster, webhooks }, onClose, ...initial }: Props): VNode {
  const [webhook, setWebhook] = useState(initial.webhook ?? webhooks[0]?.name ?? "");
  const [subject, setSubject] = useState(initial.subject);
  const path = clusterPath(cluster, "webhooks", webhook, "explain") + queryString({ subject });
  const fates = useQuery<List<Explanation>>(subject && path, { poll: true });
  const none = (
    <Empty title={`No retained event of ${subject}`}>
      Check that it is written as namespace/name, and that a watch's namespaces and selectors cover it. Its events may
      also be older than the history.
    </Empty>
  );
  return (
    <Dialog title="Why did this event not arrive?" wide onClose={onClose}>
      <Form
        class="row filters"
        onSubmit={({ text }) => (text("subject") === subject ? fates.reload() : setSubject(text("subject")))}
      >
        <SelectField label="Webhook" name="webhook" value={webhook} onChange={setWebhook}>
          {webhooks.map(nameOption)}
        </SelectField>
        <TextField label="Object" name="subject" placeholder="namespace/name" initial={initial.subject} required />
        <button type="submit" class="primary">
          Explain
        </button>
      </Form>
      {subject ? (
        <LoadedList query={fates} empty={none}>
          {(items) => <Fates fates={items} />}
        </LoadedList>
      ) : (
        <p class="muted">Name an object to see what became of each of its events.</p>
      )}
    </Dialog>
  );
}

function Fates({ fates }: { fates: Explanation[] }): VNode {
  return (
    <Table
      label="What became of each event"
      items={fates.toReversed()}
      columns={{
        Event: ({ type, watch }) => (
          <span class="whole">
            <strong>{sentence(lastPart(type))}</strong> <span class="muted">{watch}</span>
          </span>
        ),
        Age: ({ time }) => <span class="whole">{age(time)}</span>,
        Outcome: ({ outcome }) => <Badge state={outcome} />,
        Why: ({ detail }) => sentence(detail),
      }}
    />
  );
}
