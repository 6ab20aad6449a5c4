/** The parts of the HTTP API's answers that the commands read. */

export interface LastError {
  reason: string;
  message: string;
}

export interface ClusterView {
  name: string;
  server?: string;
  binding?: string;
  uid?: string;
  renewToken?: boolean;
  /** A cluster whose object did not answer has the phase `unknown`, its error and nothing else. */
  status: {
    phase: string;
    lastError: LastError | null;
    sequence?: string;
    tokenExpiresAt?: string | null;
    renewalError?: { message: string } | null;
    storage?: { full: boolean };
  };
}

export interface WatchView {
  name: string;
  resource: string;
  namespaces?: string[];
  status: {
    phase: string;
    synced: boolean;
    objects: number;
    listed?: number;
    lastContactAt: string | null;
    lastError: LastError | null;
    resource?: { group: string; plural: string; namespaced: boolean };
  };
}

export interface WebhookView {
  name: string;
  watches: string[];
  status: {
    phase: string;
    origin: string;
    pending: number;
    delivered: number;
    deadLetters: number;
    lost: number;
    filterErrors: number;
    lastFilterError?: string;
    lastError: LastError | null;
    missingWatches: string[];
  };
}

export interface Check {
  name: string;
  ok: boolean;
  reason: string | null;
  message: string;
}

export interface FieldError {
  path: (string | number)[];
  message: string;
}
