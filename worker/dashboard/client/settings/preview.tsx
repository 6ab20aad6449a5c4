import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { clusterPath, isName } from "../../../../src/api/index.ts";
import { type KubeObject, keyOf } from "../../../../src/kube/types.ts";
import { api } from "../api/api.ts";
import { useAction } from "../hooks/use-action.ts";
import { useReveal } from "../hooks/use-reveal.ts";
import type { Params } from "../shell/route.ts";
import { Button } from "../ui/button.tsx";
import { TextField, textOf } from "../ui/form.tsx";
import { Outcome } from "../ui/notice.tsx";
import type { Draft, Settings } from "./settings-button.tsx";

interface Props<Answer> {
  cluster: string;
  collection: "webhooks" | "alerts";
  draft: Draft;
  /** The watch to take an object from, and what to ask about it. */
  plan(settings: Settings): { watch: string | undefined; body: Settings; query?: Params };
  children(answer: Answer, subject: string): ComponentChildren;
}

/** Tries a form's unsaved settings on a real object. */
export function Preview<Answer>({ cluster, collection, draft, plan, children }: Props<Answer>): VNode {
  const action = useAction();
  const [result, setResult] = useState<{ answer: Answer; subject: string }>();

  const section = useReveal<HTMLElement>(result ?? action.error ?? false);

  async function anyObjectOf(watch: string | undefined): Promise<string> {
    if (!watch) throw new Error("Choose a watch first.");
    const { items } = await api.page<KubeObject>(clusterPath(cluster, "watches", watch, "objects"), { limit: 1 });
    if (!items[0]) throw new Error(`The watch ${watch} has no object to try it on.`);
    return keyOf(items[0]);
  }

  async function preview(form: HTMLFormElement): Promise<void> {
    setResult(undefined);
    const data = new FormData(form);
    const { name, settings } = draft(data);
    const { watch, body, query } = plan(settings);
    const subject = textOf(data, "previewed") || (await anyObjectOf(watch));
    const path = clusterPath(cluster, collection, isName(name) ? name : "preview", "preview");
    setResult({ subject, answer: await api.json("POST", path, { query: { subject, ...query }, body }) });
    // What it shows would no longer be true of the form.
    form.addEventListener("input", () => setResult(undefined), { once: true });
  }

  return (
    <section
      ref={section}
      class="stack preview"
      aria-label="Preview"
      onKeyDown={(event) => {
        // Enter would save the form.
        if (event.key !== "Enter" || !(event.target instanceof HTMLInputElement)) return;
        event.preventDefault();
        event.currentTarget.querySelector("button")?.click();
      }}
    >
      <div class="row filters">
        <TextField label="Try it on" name="previewed" placeholder="namespace/name, or any" />
        <Button busy={action.busy} onClick={({ currentTarget: { form } }) => form && action.run(() => preview(form))}>
          Preview
        </Button>
      </div>
      <Outcome action={action} />
      {result && children(result.answer, result.subject)}
    </section>
  );
}
