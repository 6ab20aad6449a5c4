import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { WebhookVerificationError } from "standardwebhooks";

/** Calls `handle` with each request's raw body. A throw is no acknowledgement, so Watchpost sends it again. */
export function listen(handle) {
  const server = createServer(async (request, response) => {
    try {
      await handle(await text(request), request.headers);
      response.writeHead(204).end();
    } catch (error) {
      console.error(error.message);
      response.writeHead(error instanceof WebhookVerificationError ? 401 : 500).end();
    }
  });
  server.listen(process.env.PORT ?? 3000, "127.0.0.1", () => console.log(`Listening on port ${server.address().port}`));
}
