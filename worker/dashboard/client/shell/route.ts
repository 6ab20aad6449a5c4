/** The whole view is in the address's fragment, as in `#/prod/objects?watch=pods&page=3`, so that it can be shared. */
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import { queryString } from "../../../../src/api/index.ts";
import { endOfSecond } from "../format.ts";

export const TABS = {
  now: "Now",
  objects: "Objects",
  timeline: "Timeline",
  compare: "Compare",
  feed: "Live feed",
  alerts: "Alerts",
  webhooks: "Webhooks",
  watches: "Watches",
};
export const TOKENS_LINK = "#/?view=tokens";

export type Tab = keyof typeof TABS;
export type Params = Record<string, string | undefined>;

export interface Route {
  /** Unset for the list of clusters, and for the tokens. */
  cluster: string | undefined;
  tab: Tab;
  params: Params;
}

/** The parameters of an open dialog. Its view keeps the others. */
const NO_DIALOG: Params = Object.fromEntries(
  ["open", "of", "subject", "event", "versus", "before", "dialogPage"].map((name) => [name, undefined]),
);

export function currentRoute(): Route {
  const [, cluster = "", tab = "", query] = /^#\/([^/?]*)\/?([^/?]*)\/?(\?.*)?$/.exec(location.hash) ?? [];
  return {
    cluster: cluster || undefined,
    tab: Object.hasOwn(TABS, tab) ? (tab as Tab) : "now",
    params: Object.fromEntries([...new URLSearchParams(query)].filter(([, value]) => value)),
  };
}

export const CurrentRoute = createContext(currentRoute());

export function useParams(): Params {
  return useContext(CurrentRoute).params;
}

/** The parameter that holds the moment, in the views that can show the past. */
const MOMENTS: Partial<Record<Tab, string>> = { objects: "at", timeline: "until", compare: "to" };

/** The moment that the view shows, unless that is now. A range whose end is still to come shows now. */
export function usePast(): string | undefined {
  const { tab, params } = useContext(CurrentRoute);
  const given = params[MOMENTS[tab] ?? "at"];
  const moment = given && endOfSecond(given);
  return tab !== "objects" && Date.parse(moment ?? "") > Date.now() ? undefined : moment;
}

/** Gives the link to each view. Those that can show the past take the namespace and the moment from each other. */
export function useTabLinks(): (tab: Tab) => string {
  const { cluster = "", tab: from, params } = useContext(CurrentRoute);
  const moment = usePast() && params[MOMENTS[from] ?? ""];
  return (tab) => {
    const name = MOMENTS[tab];
    return linkTo(cluster, tab, name && tab !== from ? { namespace: params.namespace, [name]: moment } : {});
  };
}

export function linkTo(cluster: string, tab: Tab, params: Params = {}): string {
  return `#/${cluster}/${tab}${queryString(params)}`;
}

/** The present address, with some parameters changed. */
export function linkWith(changes: Params): string {
  const { cluster = "", tab, params } = currentRoute();
  return linkTo(cluster, tab, { ...params, ...changes });
}

/** The present view, with this dialog in place of any other. */
export function linkToDialog(dialog: Params): string {
  return linkWith({ ...NO_DIALOG, ...dialog });
}

/** Unlike setting the hash, this draws the new view before the next key is handled. */
export function go(link: string, { replace = false } = {}): void {
  history[replace || link === location.hash ? "replaceState" : "pushState"](null, "", link);
  dispatchEvent(new Event("hashchange"));
}

export function closeDialog(): void {
  go(linkToDialog({}));
}
