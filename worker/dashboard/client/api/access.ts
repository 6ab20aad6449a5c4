import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Grant } from "../../../../src/api/index.ts";

/** What a control needs of the token. `whole` is the right to read all of a cluster. */
export type Need = "whole" | "write" | "admin";

export const Access = createContext<Grant>({ access: "read" });

/** Why the session's token may not do something, if it may not. */
export function useObjection(need: Need | undefined): string | undefined {
  const { access, watches, namespaces } = useContext(Access);
  if (need === "admin" && access !== "admin") return "Only WATCHPOST_TOKEN may do this.";
  if (need === "write" && access === "read") return "This token may only read.";
  return need === "whole" && (watches || namespaces) ? "This token sees only a part of the cluster." : undefined;
}
