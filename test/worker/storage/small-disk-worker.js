// The Worker, with a database that SQLite will not let grow past MOST_PAGES. It needs the flag `experimental`.
import { ClusterObject as Unlimited } from "../../../worker/index.ts";

export { DirectoryObject, default, RelayObject } from "../../../worker/index.ts";

export class ClusterObject extends Unlimited {
  constructor(ctx, env) {
    ctx.storage.sql.setMaxPageCountForTest(Number(env.MOST_PAGES));
    super(ctx, env);
  }
}
