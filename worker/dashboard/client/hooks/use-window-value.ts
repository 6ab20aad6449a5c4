import { useLayoutEffect, useState } from "preact/hooks";

/** A value from outside the component tree, read again whenever the window has this event. */
export function useWindowValue<T>(event: string, read: () => T): T {
  const [value, setValue] = useState(read);
  useLayoutEffect(() => {
    const update = (): void => setValue(read());
    addEventListener(event, update);
    return () => removeEventListener(event, update);
  }, [event, read]);
  return value;
}
