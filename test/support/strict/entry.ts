/** The real Worker, under Cloudflare's limits. With `WATCHPOST_STRICT=1`, `startTestWorker` runs this one. */
import "./globals.ts";
import worker, * as real from "../../../worker/index.ts";
import { strictHandlers, strictObject } from "./wrap.ts";

export const ClusterObject = strictObject(real.ClusterObject);
export const DirectoryObject = strictObject(real.DirectoryObject);
export const RelayObject = strictObject(real.RelayObject);
export default strictHandlers(worker);
