import type { ComponentChildren, VNode } from "preact";
import { useEffect } from "preact/hooks";
import { ApiError, request } from "../api/request.ts";
import type { List } from "../api/types.ts";
import { useAction } from "../hooks/use-action.ts";
import { isName } from "../shell/route.ts";
import { Button } from "./button.tsx";
import { Dialog } from "./dialog.tsx";
import { TextField } from "./fields.tsx";
import { FieldErrors, Form, type Values } from "./form.tsx";
import { Outcome } from "./notice.tsx";

interface Props<Item> {
  noun: string;
  collection: string;
  example: string;
  settings(values: Values): object;
  onCreated(item: Item): void;
  onClose(): void;
  /** The fields after the name. Each is named as the setting that it fills. */
  children: ComponentChildren;
}

function badName(message: string): ApiError {
  return new ApiError(400, `name: ${message}`, [{ path: ["name"], message }]);
}

/** The form that adds a watch or a webhook. */
export function CreateDialog<Item>(props: Props<Item>): VNode {
  const { noun, collection, example, settings, onCreated, onClose, children } = props;
  const action = useAction();
  const create = async (values: Values): Promise<void> => {
    const name = values.text("name") ?? "";
    if (!isName(name)) throw badName("use up to 63 lower-case letters, digits and inner hyphens");
    // A PUT would replace it without a word.
    const { items } = await request<List<{ name: string }>>("GET", collection);
    if (items.some((item) => item.name === name)) throw badName(`a ${noun} already has this name. Choose another`);
    onCreated(await request<Item>("PUT", `${collection}/${name}`, { body: settings(values) }));
  };
  useEffect(() => {
    if (!action.fieldErrors) return;
    document.querySelector<HTMLElement>("input[aria-invalid=true], [aria-invalid=true] input")?.focus();
  }, [action.fieldErrors]);

  return (
    <Dialog title={`Add a ${noun}`} onClose={onClose}>
      <FieldErrors.Provider value={action.fieldErrors ?? []}>
        <Form onSubmit={(values) => action.run(() => create(values))}>
          <TextField label="Name" name="name" placeholder={example} required />
          {children}
          {!action.fieldErrors?.length && <Outcome action={action} />}
          <div class="row end">
            <Button onClick={onClose}>Cancel</Button>
            <Button kind="primary" submit inactive={action.busy}>
              Add {noun}
            </Button>
          </div>
        </Form>
      </FieldErrors.Provider>
    </Dialog>
  );
}
