// Posts to Slack once for each crash-looping pod. Its settings are in crash-loop.json, and docs/guides/webhooks.md says
// how to run it. It needs Slack's incoming webhook in SLACK_URL.
//
// Watchpost can post to Slack directly, but Slack checks no signature, and shows a message twice if its first
// acknowledgement was lost. This receiver mends both. It keeps ids in memory, so it forgets them when it restarts.
// The alert's resolveSeconds keeps it firing while the container runs between two crashes.
import { verify } from "watchpost/receiver";
import { listen } from "./listen.js";

const posts = new Map();

async function post(body) {
  const headers = { "content-type": "application/json" };
  const response = await fetch(process.env.SLACK_URL, { method: "POST", headers, body });
  if (!response.ok) throw new Error(`Slack answered ${response.status}`);
}

listen(async (request) => {
  const body = await verify(request, process.env.WEBHOOK_SECRET);

  // A repeat has the same id. It waits for the first post, and makes no second one.
  const id = request.headers["webhook-id"];
  if (!posts.has(id)) posts.set(id, post(body));
  if (posts.size > 10_000) posts.delete(posts.keys().next().value);
  await posts.get(id).catch((error) => {
    posts.delete(id);
    throw error;
  });
});
