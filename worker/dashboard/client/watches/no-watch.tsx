import type { VNode } from "preact";
import { addPreset } from "../../../../src/preset/add.ts";
import { api } from "../api/api.ts";
import { useAction } from "../hooks/use-action.ts";
import { announce } from "../shell/announcements.tsx";
import { Button } from "../ui/button.tsx";
import { Outcome } from "../ui/notice.tsx";

export function NoWatch({ cluster }: { cluster: string }): VNode {
  const action = useAction();
  const add = async (): Promise<void> => {
    await addPreset(api, cluster, { preset: "recommended" });
    announce({ tone: "good", text: "The recommended watch and alerts are added. Add a webhook to hear of them." });
  };
  return (
    <div class="empty">
      <h2>No watch yet</h2>
      <p>
        The recommended set-up records every kind but Secrets, Leases and others that hold credentials, and adds the
        built-in alerts. Or add a watch of one kind, such as pods.
      </p>
      <div>
        <Button needs="write" class="primary" busy={action.busy} onClick={() => action.run(add)}>
          Add the recommended set-up
        </Button>
      </div>
      <Outcome action={action} />
    </div>
  );
}
