/** Where `watchpost serve` runs unless told otherwise, and so where the other commands look for it. */
export const DEFAULTS = { host: "127.0.0.1", port: 8787, dataDir: ".watchpost" } as const;

/** The file in the data folder that holds a generated token. */
export const TOKEN_FILE = "token";

/** The binding through which the Worker reads the cluster of `--kubeconfig`. Of several, each has its name after this. */
export const KUBECONFIG_BINDING = "KUBECONFIG_CLUSTER";
