import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { ignoring, isName, isTransient, NAME_RULE } from "../../../../src/api/index.ts";
import { messageOf } from "../../../../src/kube/errors.ts";
import { equal } from "../../../../src/kube/json.ts";
import { api, fieldError } from "../api/api.ts";
import { announce } from "../shell/announcements.tsx";
import { DialogButton } from "../ui/dialog.tsx";
import { TextField, textOf } from "../ui/form.tsx";
import { FormDialog, remove } from "../ui/form-dialog.tsx";
import type { Field } from "./fields.tsx";

export type Settings = Record<string, unknown>;

/** A field for each setting, so that a new setting fails the type check until it has one. */
export type Fields<Of> = Record<keyof Of, Field>;

/** The name and the settings that the form would save. */
export type Draft = (data: FormData) => { name: string; settings: Settings };

interface Props {
  noun: "cluster" | "watch" | "alert" | "webhook" | "token";
  collection: string;
  fields: Record<string, Field>;
  /** The one to edit. Without it, one is added. */
  item?: (Settings & { name: string }) | undefined;
  /** What a new one's fields begin with. */
  defaults?: Settings;
  example: string;
  preview?(draft: Draft): VNode;
  /** What looks like a mistake in the settings that the user gave or changed. */
  doubts?(changes: Settings): Promise<string>;
}

interface DialogProps extends Props {
  onClose(): void;
  /** A choice above the fields. They begin again from `defaults` when that makes another name the default. */
  lead?: VNode;
}

/** Adds or edits anything that has a name and settings. */
export function SettingsButton(props: Props): VNode {
  const { noun, item } = props;
  return (
    <DialogButton
      text={item ? "Edit" : `Add ${noun}`}
      label={item && `Edit ${noun} ${item.name}`}
      class={item ? "quiet" : "primary"}
      needs={noun === "token" ? "admin" : "write"}
    >
      {(close) => <SettingsDialog {...props} onClose={close} />}
    </DialogButton>
  );
}

/** An edit changes only the fields that the user did. */
export function SettingsDialog(props: DialogProps): VNode {
  const { noun, collection, fields, defaults = {}, example, preview, doubts, lead, onClose } = props;
  // The page goes on following the cluster, but a form must hold still.
  const [item] = useState(props.item);
  const [opened, setOpened] = useState<FormData>();
  /** The paths of saves that got no answer, and may have been made. */
  const unanswered = useRef(new Set<string>()).current;

  function changesIn(data: FormData): Settings {
    const changes = Object.entries(fields).flatMap(([name, field]) => {
      if (item && equal(data.getAll(name).sort(), opened?.getAll(name).sort())) return [];
      const texts = data.getAll(name).map((text) => String(text).replaceAll("\r\n", "\n"));
      try {
        return [[name, field.read(texts)]];
      } catch (error) {
        throw fieldError(name, messageOf(error));
      }
    });
    return Object.fromEntries(changes);
  }

  const draft: Draft = (data) => ({
    name: item?.name ?? textOf(data, "name"),
    settings: { ...item, ...changesIn(data) },
  });

  async function writeOf(data: FormData): Promise<{ name: string; path: string; body: Settings }> {
    const { name } = draft(data);
    if (!isName(name)) throw fieldError("name", NAME_RULE);
    const path = `${collection}/${name}`;
    // A cluster that cannot be opened is mended by giving its settings again.
    const unlessAbsent = item ? ignoring("Unavailable", "Restoring") : ignoring("NotFound");
    const stored = await api.json<Settings>("GET", path).catch(unlessAbsent);
    if (stored && !item && !unanswered.has(path))
      throw fieldError("name", `another ${noun} already has this name. Choose a new one`);
    return { name, path, body: { ...(stored ?? item), ...changesIn(data) } };
  }

  const drops = (data: FormData) => writeOf(data).then(({ path, body }) => api.wouldDrop("PUT", path, body));

  async function save(data: FormData): Promise<string | undefined> {
    const { name, path, body } = await writeOf(data);
    if (unanswered.has(path)) {
      // The lost answer held the only copy of a token, so another is made. An empty secret does so by itself.
      if (noun === "token" && !item) await remove(path);
      if (body.agent && !item?.agent) body.agentToken = null;
    }
    const { secret, token, agentToken } = await api
      .json<Record<string, string | undefined>>("PUT", path, { body })
      .catch((error: unknown) => {
        if (isTransient(error)) unanswered.add(path);
        throw error;
      });
    const text = `The ${noun} ${name} is ${item ? "saved" : "added"}.`;
    const value = secret ?? token ?? agentToken;
    if (!value) return text;
    onClose();
    announce({ tone: "good", text, secret: { noun: secret ? "signing secret" : "token", value } });
    return undefined;
  }

  const controls = (isRare: boolean): (VNode | null)[] =>
    Object.entries(fields).flatMap(([name, field]) =>
      !!field.isRare === isRare ? field.control(name, (item ?? defaults)[name]) : [],
    );
  const initialName = String(defaults.name ?? "");
  const title = item ? `Edit ${noun} ${item.name}` : `Add ${noun === "alert" ? "an" : "a"} ${noun}`;
  return (
    <FormDialog
      title={title}
      submit={item ? "Save" : `Add ${noun}`}
      work={save}
      drops={item && noun === "webhook" ? drops : undefined}
      doubts={doubts && (async (data) => doubts(changesIn(data)))}
      onOpen={setOpened}
      onClose={onClose}
    >
      {lead}
      <div key={initialName} class="stack">
        {!item && <TextField label="Name" name="name" initial={initialName} placeholder={example} required />}
        {controls(false)}
        {controls(true).length > 0 && (
          <details class="more">
            <summary>More settings</summary>
            <div class="stack">{controls(true)}</div>
          </details>
        )}
        {preview?.(draft)}
      </div>
    </FormDialog>
  );
}
