import { randomUUID } from "node:crypto";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { freePort } from "./free-port.ts";
import { runProgram, startDaemon } from "./programs.ts";

export interface Etcd {
  url: string;
  /** Saves a snapshot and gives its path. */
  snapshot(): Promise<string>;
  restore(snapshot: string): Promise<void>;
  kill(): Promise<void>;
}

/** Starts a one-member etcd on loopback, with its data under `dir`. */
export async function startEtcd(dir: string): Promise<Etcd> {
  const url = `http://127.0.0.1:${await freePort()}`;
  const peer = `http://127.0.0.1:${await freePort()}`;
  const data = join(dir, "etcd");
  const member = [`--data-dir=${data}`, `--initial-cluster=default=${peer}`, `--initial-advertise-peer-urls=${peer}`];
  const listen = [`--listen-client-urls=${url}`, `--advertise-client-urls=${url}`, `--listen-peer-urls=${peer}`];
  const isReady = async () => (await (await fetch(`${url}/health`)).text()).includes('"true"');
  const start = () => startDaemon("etcd", [...member, ...listen], dir, isReady);

  let daemon = await start();
  return {
    url,
    async snapshot() {
      const file = join(dir, `${randomUUID()}.snapshot`);
      await runProgram("etcdctl", [`--endpoints=${url}`, "snapshot", "save", file], dir);
      return file;
    },
    async restore(snapshot) {
      await daemon.kill();
      await rm(data, { recursive: true });
      await runProgram("etcdctl", ["snapshot", "restore", snapshot, ...member], dir);
      daemon = await start();
    },
    kill: () => daemon.kill(),
  };
}
