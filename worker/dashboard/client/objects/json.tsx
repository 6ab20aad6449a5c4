import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { count } from "../../../../src/display/words.ts";
import { type KubeObject, versionOf } from "../../../../src/kube/types.ts";
import { clock } from "../format.ts";
import { CopyButton } from "../ui/copy-button.tsx";
import { Notice } from "../ui/notice.tsx";

const MOST_CHARACTERS = 200_000;
/** Splitting on this puts each key at an odd index. A line break in a string is escaped, so none is mistaken. */
const KEY = /^( +"(?:[^"\\\n]|\\.){0,512}":)/m;

export function Json({ object, at }: { object: KubeObject; at?: string | undefined }): VNode {
  const text = useMemo(() => {
    const { apiVersion, kind, metadata, ...rest } = object;
    return JSON.stringify({ apiVersion, kind, metadata, ...rest }, null, 2);
  }, [object]);
  const past = at ? ` · as it was at ${clock(at) || at}` : "";
  return <Source text={text} what="JSON" caption={`${object.kind} · version ${versionOf(object)}${past}`} />;
}

/** A text to read and to copy. */
export function Source({ text, what, caption }: { text: string; what: string; caption: string }): VNode {
  const parts = useMemo(() => {
    const pieces = text.slice(0, MOST_CHARACTERS).split(KEY);
    return pieces.map((piece, index) => (index % 2 ? <span key={index}>{piece}</span> : piece));
  }, [text]);
  return (
    <>
      <div class="row">
        <p class="grow muted">{caption}</p>
        <CopyButton text={text} what={what} />
      </div>
      {text.length > MOST_CHARACTERS && (
        <Notice tone="muted">These are the first {count(MOST_CHARACTERS)} characters. A copy has them all.</Notice>
      )}
      <pre class="json">{parts}</pre>
    </>
  );
}
