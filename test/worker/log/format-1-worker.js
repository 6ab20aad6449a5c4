// The Worker, whose cluster starts on the SQL in the variable STORED, with EVENTS more updates of the object `kept`.
// Until its data is upgraded, it dies after every twentieth transaction.
import { ClusterObject as Fresh } from "../../../worker/index.ts";

export { DirectoryObject, default, RelayObject } from "../../../worker/index.ts";

export class ClusterObject extends Fresh {
  constructor(ctx, env) {
    const { sql } = ctx.storage;
    const hasTable = (name) => sql.exec("SELECT 1 FROM sqlite_master WHERE name = ?", name).toArray().length > 0;
    const transactionSync = ctx.storage.transactionSync.bind(ctx.storage);
    let transactions = 0;
    ctx.storage.transactionSync = (work) => {
      transactionSync(work);
      if (++transactions === 20 && hasTable("log")) ctx.abort("killed");
    };
    if (!hasTable("records")) {
      sql.exec(env.STORED);
      const [last] = sql.exec("SELECT seq, header, body FROM log ORDER BY seq DESC").toArray();
      const header = JSON.parse(last.header);
      for (let seq = last.seq + 1; seq <= last.seq + Number(env.EVENTS); seq++) {
        const next = JSON.stringify(header.with(6, seq - 1));
        sql.exec(
          "INSERT INTO log VALUES (?, ?, ?)",
          seq,
          next,
          last.body.replace('"n":7', `"n":${seq - last.seq + 7}`),
        );
      }
    }
    super(ctx, env);
  }
}
