// The local runner fires the cron handler at each start. Here it does nothing, so only an alarm can wake an object.
import worker from "../../worker/index.ts";

export * from "../../worker/index.ts";

export default { ...worker, scheduled() {} };
