// The metered Worker, under Cloudflare's limits.
import "../../support/strict/globals.ts";
import { strictHandlers, strictObject } from "../../support/strict/wrap.ts";
import worker, * as metered from "./metered-worker.js";

export const ClusterObject = strictObject(metered.ClusterObject);
export const DirectoryObject = strictObject(metered.DirectoryObject);
export const RelayObject = strictObject(metered.RelayObject);
export default strictHandlers(worker);
