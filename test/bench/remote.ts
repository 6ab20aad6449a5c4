/** Objects that live in a child process, and whose methods are called over its IPC channel. */
import { fork } from "node:child_process";
import { once } from "node:events";

export type Remote<T> = {
  [K in keyof T]: T[K] extends (...args: infer A) => infer R ? (...args: A) => Promise<Awaited<R>> : never;
};

type Methods = Record<string, (...args: unknown[]) => unknown>;
type Call = { id: number; object?: number; method: string; args: unknown[] };
type Reply = { id: number; value?: unknown; error?: string };

/** Runs `file`, which calls `serveObjects` with a factory of type `F`. */
export function spawnHost<F extends (options: never) => Promise<object>>(file: URL) {
  const child = fork(file, { execArgv: ["--expose-gc"], serialization: "advanced" });
  const exited = once(child, "exit");
  const waiting = new Map<number, PromiseWithResolvers<unknown>>();
  let calls = 0;
  child.on("message", ({ id, value, error }: Reply) => {
    if (error === undefined) waiting.get(id)?.resolve(value);
    else waiting.get(id)?.reject(new Error(error));
    waiting.delete(id);
  });
  child.on("exit", (code, signal) => {
    for (const { reject } of waiting.values()) reject(new Error(`${file.pathname} exited with ${signal ?? code}`));
  });
  const call = (request: Omit<Call, "id">) => {
    const reply = Promise.withResolvers();
    waiting.set(++calls, reply);
    child.send({ ...request, id: calls }, (error) => error && reply.reject(error));
    return reply.promise;
  };
  return {
    async create(options: Parameters<F>[0]) {
      const object = (await call({ method: "create", args: [options] })) as number;
      const get = (_: unknown, method: string) =>
        method === "then" ? undefined : (...args: unknown[]) => call({ object, method, args });
      return new Proxy({}, { get }) as Remote<Awaited<ReturnType<F>>>;
    },
    async close() {
      child.kill("SIGKILL");
      await exited;
    },
  };
}

export function serveObjects(factory: (options: never) => Promise<object>) {
  const objects: Methods[] = [];
  const create = async (options: unknown) => objects.push((await factory(options as never)) as Methods) - 1;
  process.on("disconnect", () => process.exit());
  process.on("message", async ({ id, object, method, args }: Call) => {
    try {
      process.send?.({ id, value: await (object === undefined ? create(args[0]) : objects[object][method](...args)) });
    } catch (error) {
      process.send?.({ id, error: String(error) });
    }
  });
}
