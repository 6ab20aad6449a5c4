/** The view is in the address's fragment, as in `#/prod/objects?watch=pods`, so that it can be shared. */
import { queryString } from "../api/request.ts";

export const TABS = { watches: "Watches", objects: "Objects", feed: "Live feed", webhooks: "Webhooks" };

export type Tab = keyof typeof TABS;
export type Params = Record<string, string | undefined>;

export interface Route {
  /** Unset for the list of clusters. */
  cluster: string | undefined;
  tab: Tab;
  params: Params;
}

/** Checked before a name goes into a path, where `..` would lead to another route. */
export const isName = (text: string): boolean => /^(?!-)[-a-z0-9]{1,63}(?<!-)$/.test(text);

export function currentRoute(): Route {
  const [, cluster = "", tab = "", query] = /^#\/([^/?]*)\/?([^/?]*)\/?(\?.*)?$/.exec(location.hash) ?? [];
  return {
    cluster: isName(cluster) ? cluster : undefined,
    tab: Object.hasOwn(TABS, tab) ? (tab as Tab) : "watches",
    params: Object.fromEntries(new URLSearchParams(query)),
  };
}

export function linkTo(cluster: string, tab: Tab, params: Params = {}): string {
  return `#/${cluster}/${tab}${queryString(params)}`;
}
