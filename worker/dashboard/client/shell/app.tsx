import type { ComponentChildren, VNode } from "preact";
import { useEffect, useErrorBoundary, useRef } from "preact/hooks";
import { type Grant, isName } from "../../../../src/api/index.ts";
import { messageOf } from "../../../../src/kube/errors.ts";
import { Access } from "../api/access.ts";
import { currentSession, setSession } from "../api/session.ts";
import { FleetView } from "../fleet/fleet-view.tsx";
import { SLOW_POLL_MS, useQuery } from "../hooks/use-query.ts";
import { useWindowValue } from "../hooks/use-window-value.ts";
import { TokensView } from "../tokens/tokens-view.tsx";
import { Badge } from "../ui/badge.tsx";
import { Notice } from "../ui/notice.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { Announcements } from "./announcements.tsx";
import { ClusterPage } from "./cluster-page.tsx";
import { CurrentRoute, currentRoute, type Route, TABS, TOKENS_LINK } from "./route.ts";
import { SignIn } from "./sign-in.tsx";

export function App(): VNode {
  const { token, ended } = useWindowValue("watchpost:session", currentSession);
  return token ? <SignedIn /> : <SignIn ended={ended} />;
}

function SignedIn(): VNode {
  const route = useWindowValue("hashchange", currentRoute);
  const { cluster, tab, params } = route;
  const access = useQuery<Grant>("/v1/access", SLOW_POLL_MS);
  const grant = access.data;
  const main = useRef<HTMLElement>(null);
  useEffect(() => {
    document.title = cluster ? `${TABS[tab]} · ${cluster} · Watchpost` : "Watchpost";
    // The link that led here may be gone, and the focus with it.
    if (document.activeElement === document.body) main.current?.focus({ preventScroll: true });
  }, [cluster, tab, params.view]);

  return (
    <CurrentRoute value={route}>
      <header class="top">
        <div class="row">
          <nav class="row grow crumbs" aria-label="Breadcrumb">
            <a class="row brand" href="#/">
              <img src="dashboard/icon.svg" alt="" width={24} height={24} />
              Watchpost
            </a>
            {(cluster || params.view) && <a href="#/">Clusters</a>}
          </nav>
          {grant?.access === "read" && <Badge state="read only" />}
          {grant?.access === "admin" && <a href={TOKENS_LINK}>Tokens</a>}
          <button type="button" class="quiet" onClick={() => setSession({})}>
            Sign out
          </button>
        </div>
      </header>
      <main ref={main} class="stack" tabIndex={-1}>
        {grant ? (
          <Access value={grant}>
            <Boundary key={cluster}>{pageOf(route)}</Boundary>
          </Access>
        ) : (
          <Loaded query={access}>{() => null}</Loaded>
        )}
        <Announcements />
      </main>
    </CurrentRoute>
  );
}

function pageOf({ cluster, tab, params }: Route): VNode {
  if (!cluster) return params.view === "tokens" ? <TokensView /> : <FleetView />;
  if (isName(cluster)) return <ClusterPage cluster={cluster} tab={tab} />;
  return (
    <Empty title={`There is no cluster “${cluster}”`}>A name has only lower-case letters, digits and hyphens.</Empty>
  );
}

function Boundary({ children }: { children: ComponentChildren }): ComponentChildren {
  const [error] = useErrorBoundary();
  if (!error) return children;
  return <Notice tone="bad">This view failed: {messageOf(error)}. Reload the page to try again.</Notice>;
}
