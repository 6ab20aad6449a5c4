import type { RefObject } from "preact";
import { useEffect, useRef } from "preact/hooks";

/** A ref for what the user has just asked for. It is scrolled into view when it appears, and when `cause` changes, unless to false. */
export function useReveal<T extends Element>(
  cause: unknown = true,
  block: ScrollLogicalPosition = "nearest",
): RefObject<T | null> {
  const ref = useRef<T>(null);
  useEffect(() => {
    if (cause) ref.current?.scrollIntoView({ block });
  }, [cause]);
  return ref;
}
