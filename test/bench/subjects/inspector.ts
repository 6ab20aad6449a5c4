import { once } from "node:events";
import { DEPLOYMENT } from "../../../src/serve/deployment.ts";
import type { Inspect } from "../profile.ts";

/** Connects to the Worker's isolate through workerd's inspector. */
export async function connectInspector(port: number): Promise<Inspect> {
  const socket = new WebSocket(`ws://127.0.0.1:${port}/core:user:${DEPLOYMENT.name}`);
  const waiting = new Map<number, PromiseWithResolvers<unknown>>();
  let calls = 0;
  socket.addEventListener("message", ({ data }) => {
    const { id, result, error } = JSON.parse(data);
    if (error) waiting.get(id)?.reject(new Error(`the inspector refused: ${error.message}`));
    else waiting.get(id)?.resolve(result);
    waiting.delete(id);
  });
  socket.addEventListener("close", () => {
    for (const { reject } of waiting.values()) reject(new Error("workerd closed its inspector; it may have crashed"));
  });
  await once(socket, "open");
  return (method, params) => {
    if (socket.readyState !== WebSocket.OPEN) return Promise.reject(new Error("workerd's inspector is closed"));
    const reply = Promise.withResolvers();
    waiting.set(++calls, reply);
    socket.send(JSON.stringify({ id: calls, method, params }));
    return reply.promise;
  };
}
