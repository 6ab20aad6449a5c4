// Keeps an exact copy of the cluster in SQLite, in the view `inventory` of the file DATABASE. Its settings are in
// inventory.json, and docs/guides/webhooks.md says how to run it. The watch takes every kind, including CRDs that are
// installed later, and `source` tells the kinds apart.
//
// A deletion leaves an empty row until the next sweep, so that a delayed request cannot bring the object back.
// To repair the copy, as after restoring it from a backup, POST to $CLUSTER/webhooks/inventory/resync.
import { DatabaseSync } from "node:sqlite";
import { receive } from "watchpost/receiver";
import { listen } from "./listen.js";

const db = new DatabaseSync(process.env.DATABASE ?? "inventory.sqlite", { timeout: 5000 });
db.exec(`
  CREATE TABLE IF NOT EXISTS latest (source, subject, sequence, object, PRIMARY KEY (source, subject));
  CREATE VIEW IF NOT EXISTS inventory AS SELECT * FROM latest WHERE object IS NOT NULL`);

// A repeat has no higher sequence than its row, so it changes nothing.
const store = db.prepare(`
  INSERT INTO latest VALUES (?, ?, ?, ?)
  ON CONFLICT DO UPDATE SET sequence = excluded.sequence, object = excluded.object
  WHERE excluded.sequence > sequence`);
const sweep = db.prepare("DELETE FROM latest WHERE source = ? AND sequence < ?");

listen(async (request) => {
  for (const { type, source, subject, sequence, data } of await receive(request, process.env.WEBHOOK_SECRET)) {
    if (type === "dev.watchpost.watch.synced") sweep.run(source, sequence);
    else if (type === "dev.watchpost.object.deleted") store.run(source, subject, sequence, null);
    else if (data.object) store.run(source, subject, sequence, JSON.stringify(data.object));
  }
});
