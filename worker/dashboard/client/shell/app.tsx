import type { ComponentChildren, VNode } from "preact";
import { useEffect, useErrorBoundary, useLayoutEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../../../../src/kube/errors.ts";
import { currentSession, setSession } from "../api/session.ts";
import { FleetView } from "../fleet/fleet-view.tsx";
import { Notice } from "../ui/notice.tsx";
import { ClusterPage } from "./cluster-page.tsx";
import { currentRoute, TABS } from "./route.ts";
import { SignIn } from "./sign-in.tsx";

export function App(): VNode {
  const { token, ended } = useWindowValue("watchpost:session", currentSession);
  return token ? <SignedIn /> : <SignIn ended={ended} />;
}

function SignedIn(): VNode {
  const { cluster, tab, params } = useWindowValue("hashchange", currentRoute);
  const main = useRef<HTMLElement>(null);
  useEffect(() => {
    document.title = cluster ? `${TABS[tab]} · ${cluster} · Watchpost` : "Watchpost";
    // The link that led here may be gone, and the focus with it.
    if (document.activeElement === document.body) main.current?.focus({ preventScroll: true });
  }, [cluster, tab]);

  return (
    <>
      <header class="top">
        <div class="row">
          <nav class="row grow crumbs" aria-label="Breadcrumb">
            <a class="row brand" href="#/">
              <img src="dashboard/icon.svg" alt="" width={24} height={24} />
              Watchpost
            </a>
            {cluster && <a href="#/">Clusters</a>}
          </nav>
          <button type="button" class="quiet" onClick={() => setSession({})}>
            Sign out
          </button>
        </div>
      </header>
      <main ref={main} class="stack" tabIndex={-1}>
        <Boundary key={cluster}>
          {cluster ? <ClusterPage cluster={cluster} tab={tab} params={params} /> : <FleetView />}
        </Boundary>
      </main>
    </>
  );
}

function Boundary({ children }: { children: ComponentChildren }): ComponentChildren {
  const [error] = useErrorBoundary();
  if (!error) return children;
  return <Notice tone="bad">This view failed: {messageOf(error)}. Reload the page to try again.</Notice>;
}

/** A value from outside the component tree, read again whenever the window has this event. */
function useWindowValue<T>(event: string, read: () => T): T {
  const [value, setValue] = useState(read);
  useLayoutEffect(() => {
    const update = (): void => setValue(read());
    addEventListener(event, update);
    return () => removeEventListener(event, update);
  }, [event, read]);
  return value;
}
