import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { count } from "../../../../src/display/words.ts";
import type { KubeObject } from "../../../../src/kube/types.ts";
import { clock } from "../format.ts";
import { CopyButton } from "../ui/copy-button.tsx";
import { Notice } from "../ui/notice.tsx";

const MOST_CHARACTERS = 200_000;
/** Splitting on this puts each key at an odd index. A line break in a string is escaped, so none is mistaken. */
const KEY = /^( +"(?:[^"\\\n]|\\.){0,512}":)/m;

export function Json({ object, at }: { object: KubeObject; at?: string | undefined }): VNode {
  const { text, parts } = useMemo(() => {
    const { apiVersion, kind, metadata, ...rest } = object;
    const text = JSON.stringify({ apiVersion, kind, metadata, ...rest }, null, 2);
    const pieces = text.slice(0, MOST_CHARACTERS).split(KEY);
    return { text, parts: pieces.map((piece, index) => (index % 2 ? <span key={index}>{piece}</span> : piece)) };
  }, [object]);
  return (
    <>
      <div class="row">
        <p class="grow muted">
          {object.kind} · version {object.metadata?.resourceVersion}
          {at && ` · as it was at ${clock(at) || at}`}
        </p>
        <CopyButton text={text} what="JSON" />
      </div>
      {text.length > MOST_CHARACTERS && (
        <Notice tone="muted">These are the first {count(MOST_CHARACTERS)} characters. A copy has them all.</Notice>
      )}
      <pre class="json">{parts}</pre>
    </>
  );
}
