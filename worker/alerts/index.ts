/** Reads the log, judges its objects, and writes notices back to it. */
export { type AlertFront, Alerts, type InstancePage, type InstanceQuery } from "./alerts.ts";
export { incidentsOf, type OpenIncidents } from "./incidents.ts";
export { Stalls } from "./stalls.ts";
