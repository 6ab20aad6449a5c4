import type { KubeConfig } from "@kubernetes/client-node";
import { FileKubeconfig } from "./load.ts";

/** What client-node's exec, token file and OIDC authenticators keep. It has no public way to drop any of it. */
interface Authenticator {
  tokenCache?: Record<string, unknown>;
  lastRead?: Date | null;
  currentTokenExpiration?: number;
}

/** Makes the next use of `config`, ours or that of client-node's own clients, go to the credentials' source. */
export function forgetCredentials(config: KubeConfig): void {
  const isReloaded = config instanceof FileKubeconfig && config.reload();
  const user = config.getCurrentUser();
  if (!user) return;
  const provider = user.authProvider?.config ?? {};
  // A provider's token is marked as expired only where there is a way to get another, and no newer one has just come.
  if (provider["cmd-path"] && !isReloaded) provider.expiry = new Date(0).toISOString();
  const mustRefresh = provider["refresh-token"] && !isReloaded;

  const { authenticators = [] } = config as unknown as { authenticators?: Authenticator[] };
  for (const authenticator of authenticators) {
    delete authenticator.tokenCache?.[user.name];
    if (authenticator.lastRead) authenticator.lastRead = null;
    // With 0, it reads the expiry from the token.
    if ("currentTokenExpiration" in authenticator) authenticator.currentTokenExpiration = mustRefresh ? 1 : 0;
  }
}
