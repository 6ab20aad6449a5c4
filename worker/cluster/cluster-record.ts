import { z } from "zod";
import type { Platform } from "../base/platform.ts";
import { Refusal } from "../base/refusal.ts";
import { type Database, Stored } from "../db/index.ts";
import {
  type ClusterSettings,
  clusterSettings,
  credentialPaths,
  keepCredentials,
  objectionTo,
  parseSettings,
} from "../settings/index.ts";
import { readClaims } from "./token.ts";

const schema = z.object({
  name: z.string(),
  settings: clusterSettings,
  /** Used in place of `settings.token`, which stays so that sending it again changes nothing. */
  renewedToken: z.string().optional(),
  /** The route on which `uid` was last confirmed. */
  verifiedRoute: z.string().optional(),
  /** Of the token with which its agent connects. */
  agentHash: z.string().optional(),
  /** All that is left of it are the receivers that have yet to be told that their incidents are over. */
  isDeleted: z.boolean().optional(),
});

export const CLUSTER_SECRETS = [...credentialPaths(clusterSettings), "renewedToken"];

export type ClusterRecord = z.output<typeof schema>;

export function clusterRecord(db: Database): Stored<ClusterRecord> {
  const blank = (): ClusterRecord => schema.parse({ name: "", settings: { server: "https://unknown.invalid" } });
  return new Stored(db, { kind: "cluster", schema, blank });
}

/** Where requests go. When it changes, another cluster may be answering. */
export function routeOf({ server, binding = "" }: ClusterSettings): string {
  if (server === undefined) return "agent";
  return `${binding} ${URL.parse(server)?.href.replace(/\/+$/, "")}`;
}

/** A binding leads where its owner chose, so any address will do behind one. */
export function objectionToServer({ server, binding }: ClusterSettings, platform: Platform): string | undefined {
  return binding || !server ? undefined : objectionTo(server, platform);
}

/** Returns the settings that a `PUT` of `body` would store, or throws the reason why not. */
export function checkCluster(
  body: unknown,
  stored: ClusterSettings | undefined,
  platform: Platform,
  mayBind: boolean,
): ClusterSettings {
  const given = parseSettings(clusterSettings, body);
  checkRoute(given, body);
  // An agent has the cluster's only credential, so none is kept beside it.
  const settings = given.agent ? given : keepCredentials(clusterSettings, given, stored, body);
  if ((body as ClusterSettings).uid === undefined && stored?.uid) settings.uid = stored.uid;
  const isMoved = !stored || routeOf(stored) !== routeOf(settings);
  // A binding may carry the credentials of another cluster.
  if (settings.binding && isMoved && !mayBind) {
    throw new Refusal(
      "uncovered",
      "a token for some clusters cannot set a binding, or the server behind one. Use WATCHPOST_TOKEN.",
    );
  }
  if (settings.binding && !platform.binding(settings.binding)) {
    throw Refusal.ofField("binding", "the Worker has no such binding. Add it to wrangler.toml and deploy");
  }
  const objection = isMoved && objectionToServer(settings, platform);
  if (objection) throw Refusal.ofField("server", objection, "PrivateUrl");
  if (settings.renewToken && !readClaims(settings.token)) {
    throw Refusal.ofField("renewToken", 'needs a ServiceAccount token that expires, as from "kubectl create token"');
  }
  return settings;
}

/** Whether a `PUT` of `body` asks for a new token for the agent. */
export function replacesAgentToken(body: unknown): boolean {
  return (body as ClusterSettings).agentToken === null;
}

function checkRoute(settings: ClusterSettings, body: unknown): void {
  const direct = (["server", "token", "headers", "binding", "renewToken"] as const).filter((field) => settings[field]);
  const message = "does not go with an agent. Remove it";
  if (settings.agent && direct.length > 0) throw Refusal.ofFields(direct.map((field) => ({ path: [field], message })));
  if (settings.agent) return;
  if (!settings.server) throw Refusal.ofField("server", "is required, unless the cluster has an agent");
  if (replacesAgentToken(body)) throw Refusal.ofField("agentToken", "goes only with agent: true");
}
