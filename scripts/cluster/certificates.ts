import { randomBytes, randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { TOOLS } from "../tools.js";
import { runProgram } from "./programs.ts";

export interface KeyPair {
  certFile: string;
  keyFile: string;
}

const CONFIG = `
[req]
distinguished_name = name
[name]
[authority]
basicConstraints = critical, CA:TRUE
keyUsage = critical, keyCertSign
subjectKeyIdentifier = hash
[leaf]
basicConstraints = CA:FALSE
keyUsage = critical, digitalSignature
extendedKeyUsage = serverAuth, clientAuth
subjectAltName = IP:127.0.0.1, DNS:localhost
`;

function keyPair(dir: string, name: string): KeyPair {
  return { certFile: join(dir, `${name}.crt`), keyFile: join(dir, `${name}.key`) };
}

/** Makes a key, and gives the `openssl req` arguments that use it. */
async function prepareRequest(dir: string, keyFile: string, subject: string): Promise<string[]> {
  await writeFile(join(dir, "openssl.cnf"), CONFIG);
  await runProgram("openssl", ["ecparam", "-name", "prime256v1", "-genkey", "-noout", "-out", keyFile], dir);
  return ["req", "-new", "-sha256", "-config", "openssl.cnf", "-key", keyFile, "-subj", subject];
}

/** Makes a certificate authority in `dir`. */
export async function createAuthority(dir: string): Promise<KeyPair> {
  const pair = keyPair(dir, "ca");
  const request = await prepareRequest(dir, pair.keyFile, `/CN=throwaway-${randomUUID()}`);
  const selfSigned = ["-x509", "-days", "3650", "-extensions", "authority", "-out", pair.certFile];
  await runProgram("openssl", [...request, ...selfSigned], dir);
  return pair;
}

/**
 * The authority that this checkout's clusters share. Node and miniflare read NODE_EXTRA_CA_CERTS once, at start,
 * so it has to exist before any cluster does.
 */
export async function sharedAuthority(): Promise<KeyPair> {
  const dir = join(TOOLS, "cluster-ca");
  if (!existsSync(dir)) {
    await mkdir(TOOLS, { recursive: true });
    const draft = await mkdtemp(`${dir}-`);
    await createAuthority(draft);
    // The rename fails when another process was quicker, whose authority is as good.
    await rename(draft, dir).catch(() => rm(draft, { recursive: true }));
  }
  return keyPair(dir, "ca");
}

/** Issues a certificate that serves for a client, or for a server on loopback. */
export async function issueCertificate(authority: KeyPair, dir: string, subject: string): Promise<KeyPair> {
  const name = randomUUID();
  const pair = keyPair(dir, name);
  await runProgram("openssl", [...(await prepareRequest(dir, pair.keyFile, subject)), "-out", `${name}.csr`], dir);
  const signer = ["-CA", authority.certFile, "-CAkey", authority.keyFile];
  const serial = ["-set_serial", `0x${randomBytes(8).toString("hex")}`];
  const content = ["-days", "365", "-sha256", "-extfile", "openssl.cnf", "-extensions", "leaf", "-out", pair.certFile];
  await runProgram("openssl", ["x509", "-req", "-in", `${name}.csr`, ...signer, ...serial, ...content], dir);
  return pair;
}
