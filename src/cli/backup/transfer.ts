/** Moves a deployment's data between Watchpost and a file, one line at a time. */
import { setTimeout } from "node:timers/promises";
import { type Api, clusterPath, hasCode, ignoring } from "../../api/index.ts";
import { systemClock } from "../../kube/clock.ts";
import { Deadline } from "../../kube/deadline.ts";
import { Failure } from "../output/terminal.ts";
import { FORMAT, type Header, linesOf, readBackupFile, writeBackupFile } from "./file.ts";

export interface Contents {
  takenAt: string;
  clusters: string[];
  tokens: number;
  /** The tokens that a restore did not bring back. */
  leftOut?: string[];
}

const SILENCE_MS = 120_000;
/** So many fit in a request, however long their scopes. */
const TOKENS_AT_ONCE = 12;

const isStart = (line: string): boolean => line.startsWith('{"cluster"');
const countTokens = (tokens: Header["tokens"]): number => tokens.filter(({ name }) => name).length;
const isEnd = (line: string): boolean => line.startsWith('{"end"');

export async function backUp(api: Api, file: string): Promise<Contents> {
  const { clusters: names, tokens } = await api.json<{ clusters: string[] } & Pick<Header, "tokens">>(
    "GET",
    "/v1/backup",
  );
  const [takenAt, clusters] = [new Date().toISOString(), [] as string[]];
  async function* lines(): AsyncGenerator<string> {
    for (const name of names) if (yield* linesOfCluster(api, name)) clusters.push(name);
  }
  await writeBackupFile(file, { watchpostBackup: FORMAT, takenAt, tokens }, lines());
  return { takenAt, clusters, tokens: countTokens(tokens) };
}

/** Returns whether there is such a cluster. */
async function* linesOfCluster(api: Api, name: string): AsyncGenerator<string, boolean> {
  const deadline = new Deadline(systemClock, SILENCE_MS);
  let last = "";
  try {
    const { body } = await api.send("GET", clusterPath(name, "backup"), { signal: deadline.signal });
    for await (last of body ? linesOf(body) : []) {
      yield last;
      deadline.extend();
    }
  } catch (error) {
    if (hasCode(error, "NotFound")) return false;
    if (!last) throw new Error(`cannot back up cluster "${name}": ${(error as Error).message}`);
  } finally {
    deadline.close();
  }
  if (isEnd(last)) return true;
  throw new Error(
    `the backup of cluster "${name}" broke off, so no file was written. Try again; the Worker's log may say why.`,
  );
}

/** The file is checked here, and all of it is with Watchpost, before the first cluster is replaced. */
export async function restore(api: Api, file: string, force: boolean): Promise<Contents> {
  const ends = new Map<string, string>();
  const send = (cluster: string, text: string): Promise<unknown> =>
    api.json("POST", clusterPath(cluster, "restore"), { query: { force }, text });
  const discard = async (): Promise<void> => {
    for (const cluster of ends.keys()) await api.json("DELETE", clusterPath(cluster, "restore")).catch(() => {});
  };
  let header: Header = { watchpostBackup: FORMAT, takenAt: "", tokens: [] };
  try {
    for await (const part of readBackupFile(file)) if (typeof part !== "string") header = part;
    await putTokens(api, header, { force, dryRun: true });
    let cluster = "";
    for await (const line of readBackupFile(file)) {
      if (typeof line !== "string") continue;
      if (isStart(line)) cluster = JSON.parse(line).cluster;
      ends.set(cluster, line);
      if (!isEnd(line)) await send(cluster, line);
    }
  } catch (error) {
    await discard();
    throw new Failure([(error as Error).message, "Nothing was changed."]);
  }
  for (const [cluster, end] of ends) {
    await send(cluster, end).catch(async (error: Error) => {
      await discard();
      throw new Failure([error.message, `The clusters before "${cluster}" are restored. Run it again with --force.`]);
    });
  }
  const leftOut = await putTokens(api, header, { force, dryRun: false });
  for (const cluster of ends.keys()) await untilOpen(api, cluster);
  const tokens = countTokens(header.tokens) - leftOut.length;
  return { takenAt: header.takenAt, clusters: [...ends.keys()], tokens, leftOut };
}

/** Returns the names of those that Watchpost leaves out. */
async function putTokens(api: Api, { tokens }: Header, query: { force: boolean; dryRun: boolean }): Promise<string[]> {
  const leftOut: string[] = [];
  for (let at = 0; at < tokens.length; at += TOKENS_AT_ONCE) {
    const body = tokens.slice(at, at + TOKENS_AT_ONCE);
    const answer = await api.json<Pick<Contents, "leftOut"> | undefined>("POST", "/v1/restore", { query, body });
    leftOut.push(...(answer?.leftOut ?? []));
  }
  return leftOut;
}

async function untilOpen(api: Api, cluster: string): Promise<void> {
  while (!(await api.json("GET", clusterPath(cluster)).catch(ignoring("Restoring")))) await setTimeout(1000);
}
