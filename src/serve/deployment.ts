/** What wrangler.toml declares. A test holds the two together. */
export const DEPLOYMENT = {
  // The data folder's layout depends on this name and the class names.
  name: "watchpost",
  compatibilityDate: "2026-10-01",
  compatibilityFlags: ["global_fetch_strictly_public", "no_nodejs_compat_v2", "no_nodejs_global_timers"],
  durableObjects: { CLUSTERS: "ClusterObject", DIRECTORY: "DirectoryObject", RELAYS: "RelayObject" },
  // The classes that each tag creates. A released one never changes, and a new tag must not be one that a user would choose.
  migrations: { v1: ["ClusterObject", "DirectoryObject"], "watchpost-relays": ["RelayObject"] },
  cronMinutes: 5,
} as const;

export const CRON = `*/${DEPLOYMENT.cronMinutes} * * * *`;
