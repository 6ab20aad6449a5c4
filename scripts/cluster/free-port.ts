import { randomInt } from "node:crypto";
import { createServer } from "node:net";

/**
 * A loopback port that nothing listens on. It is below the range that the system hands out by itself,
 * so no outgoing connection takes it while its server is restarting.
 */
export async function freePort(): Promise<number> {
  for (let attempt = 0; attempt < 100; attempt++) {
    const port = randomInt(12_000, 32_000);
    const free = await new Promise<boolean>((resolve) => {
      const probe = createServer().once("error", () => resolve(false));
      probe.listen(port, "127.0.0.1", () => probe.close(() => resolve(true)));
    });
    if (free) return port;
  }
  throw new Error("Cannot listen on any port of 127.0.0.1.");
}
