import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { clusterPath, isName } from "../../../../src/api/index.ts";
import { messageOf } from "../../../../src/kube/errors.ts";
import { type KubeObject, keyOf } from "../../../../src/kube/types.ts";
import { api } from "../api/api.ts";
import { sentence } from "../format.ts";
import { useAction } from "../hooks/use-action.ts";
import { useReveal } from "../hooks/use-reveal.ts";
import type { Params } from "../shell/route.ts";
import { Button } from "../ui/button.tsx";
import { TextField, textOf } from "../ui/form.tsx";
import { Notice, Outcome } from "../ui/notice.tsx";
import type { Draft, Settings } from "./settings-button.tsx";

/** The watch to take an object from, and what to ask about it. */
export interface Trial {
  watch: string | undefined;
  body: Settings;
  query?: Params;
}

interface Props<Answer> {
  cluster: string;
  collection: "webhooks" | "alerts";
  draft: Draft;
  plan(settings: Settings): Trial[];
  children(answer: Answer, subject: string, trial: Trial): ComponentChildren;
}

/** Tries a form's unsaved settings on a real object. */
export function Preview<Answer>({ cluster, collection, draft, plan, children }: Props<Answer>): VNode {
  const action = useAction();
  const [result, setResult] = useState<ComponentChildren[]>();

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
    const path = clusterPath(cluster, collection, isName(name) ? name : "preview", "preview");
    const attempt = async (trial: Trial): Promise<ComponentChildren> => {
      const subject = textOf(data, "previewed") || (await anyObjectOf(trial.watch));
      const request = { query: { subject, ...trial.query }, body: trial.body };
      return children(await api.json("POST", path, request), subject, trial);
    };
    const attempts = plan(settings).map(attempt);
    // An object may be in one trial's watch and not in another's. Where all fail, the fault is said once.
    await Promise.any(attempts).catch(() => attempts[0]);
    const failed = (error: unknown): VNode => <Notice tone="muted">{sentence(messageOf(error))}</Notice>;
    setResult(await Promise.all(attempts.map((each) => each.catch(failed))));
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
      {result}
    </section>
  );
}
