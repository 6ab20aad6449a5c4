/** When each alert fired, from its events and from what is firing now, and which row it belongs to. */
import type { AlertInstance } from "../../../../src/api/index.ts";
import { labelOf } from "../../../../src/display/causes.ts";
import { describeState } from "../../../../src/display/delivery.ts";
import { typeOf } from "../../../../src/display/events.ts";
import { splitKey } from "../../../../src/kube/types.ts";
import type { AlertEvent, Owner } from "../../../../src/receiver/events.ts";
import type { Stretch } from "../../../base/stretches.ts";
import { endOf, type Row } from "./record.ts";

/** An instance came to be in a state. The `time` is 0 where it was before all that was read. */
export interface Step {
  alert: string;
  instance: string;
  owner: Owner;
  time: number;
  /** `firing`, `silenced by …`, `inhibited by …`, or how it ended. */
  state: string;
  isEnd?: boolean;
}

export interface Firing extends Step, Stretch {
  /** The state that followed, or that it has now. */
  next: string | undefined;
}

export interface AlertedRow extends Row {
  firings: Firing[];
}

export function stepOf({ type, time, data }: AlertEvent): Step {
  const { alert, instance, owner, cause } = data;
  const isEnd = typeOf(type) === "resolved";
  const ending = cause === "cleared" ? "resolved" : `ended (${cause})`;
  const state = isEnd ? ending : describeState({ ...data, state: "firing" });
  return { alert, instance, owner, time: Date.parse(time), state, isEnd };
}

/** A stretch for each state of each instance, where that touches the window. */
export function firingsOf(steps: Step[], instances: AlertInstance[], window: Stretch): Firing[] {
  const present = new Map<string, Step>();
  for (const { alert, instance, owner, firedAt = "", ...rest } of instances) {
    const state = describeState(rest);
    if (instance && owner) present.set(instance, { alert, instance, owner, time: Date.parse(firedAt), state });
  }
  const recorded = new Set(steps.map(({ instance }) => instance));
  const all = [...steps, ...[...present.values()].filter(({ instance }) => !recorded.has(instance))];
  all.sort((a, b) => a.time - b.time || Number(a.isEnd) - Number(b.isEnd));
  const firings = [...Map.groupBy(all, ({ instance }) => instance)].flatMap(([instance, own]) => {
    if (own[0]?.isEnd) own.unshift({ ...own[0], time: 0, state: "firing", isEnd: false });
    return own.flatMap((step, index) => {
      // A silence that begins after the firing leaves no event.
      const next = (own[index + 1] ?? present.get(instance))?.state;
      return step.isEnd ? [] : { ...step, from: step.time, to: own[index + 1]?.time ?? Infinity, next };
    });
  });
  return firings.filter(({ from, to }) => from <= window.to && to >= window.from);
}

/** Gives each row the alerts of its object. An owner that has no row gets one. */
export function withFirings(families: Row[][], firings: Firing[]): AlertedRow[][] {
  const byName = Map.groupBy(firings, ({ owner }) => `${owner.kind} ${owner.name}`);
  const alerted = families.map((rows) =>
    rows.map((row) => {
      // An owner that no watch has is in the namespace of what it owns.
      const { namespace } = splitKey((row.track ?? rows.at(-1)?.track)?.subject ?? "");
      // Another object may have had the name before, or have it since.
      const [born, died] = [row.track?.createdAt ?? 0, (row.track && endOf(row.track)?.latest) ?? Infinity];
      const isOwn = ({ owner, from, to }: Firing): boolean =>
        ["", namespace].includes(owner.namespace) && from <= died && to >= born;
      return { ...row, firings: byName.get(`${row.kind} ${row.name}`)?.filter(isOwn) ?? [] };
    }),
  );
  const placed = new Set(alerted.flat().flatMap((row) => row.firings));
  const rest = firings.filter((firing) => !placed.has(firing));
  const alone = [...Map.groupBy(rest, ({ owner }) => labelOf(owner))].map(([id, own]) => {
    const { kind, name } = (own[0] as Firing).owner;
    return [{ track: undefined, id, kind, name, depth: 0, firings: own }];
  });
  return [...alerted, ...alone];
}
