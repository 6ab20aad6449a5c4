import { DatabaseSync } from "node:sqlite";
import { Webhook } from "standardwebhooks";
import { listen } from "./listen.js";

const webhook = new Webhook(process.env.WEBHOOK_SECRET);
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

listen((body, headers) => {
  for (const { type, source, subject, sequence, data } of [webhook.verify(body, headers)].flat()) {
    if (type === "dev.watchpost.watch.synced") sweep.run(source, sequence);
    else if (type === "dev.watchpost.object.deleted") store.run(source, subject, sequence, null);
    else if (data.object) store.run(source, subject, sequence, JSON.stringify(data.object));
  }
});
