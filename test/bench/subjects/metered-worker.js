// The Worker as it is, inside a wrapper that counts what Cloudflare bills. Local workerd runs the Worker and its
// objects in one isolate, so they share this module's counters.
import worker, { ClusterObject as Unmetered } from "../../../worker/index.ts";

export * from "../../../worker/index.ts";

const meter = { rowsWritten: 0, rowsRead: 0, heartbeats: 0 };
let cursor;

// A cursor's counts are final only once it has been read, which the Worker does before its next statement.
function countLastStatement() {
  meter.rowsWritten += cursor?.rowsWritten ?? 0;
  meter.rowsRead += cursor?.rowsRead ?? 0;
  cursor = undefined;
}

export class ClusterObject extends Unmetered {
  constructor(ctx, env) {
    const { storage } = ctx;
    const exec = storage.sql.exec.bind(storage.sql);
    const setAlarm = storage.setAlarm.bind(storage);
    storage.sql.exec = (...args) => {
      countLastStatement();
      cursor = exec(...args);
      return cursor;
    };
    storage.setAlarm = (...args) => {
      meter.rowsWritten++;
      return setAlarm(...args);
    };
    super(ctx, env);
  }

  async alarm() {
    await super.alarm();
    meter.heartbeats++;
  }
}

export default {
  ...worker,
  fetch(request, env, ctx) {
    if (new URL(request.url).pathname !== "/meter") return worker.fetch(request, env, ctx);
    countLastStatement();
    return Response.json(meter);
  },
};
