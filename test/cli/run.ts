import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { ROOT } from "../../scripts/tools.js";
import { tether } from "../../src/serve/tether.js";

export interface RunOptions {
  input?: string | Buffer;
  env?: Record<string, string | undefined>;
  cwd?: string;
}

const CHECKOUT = [process.execPath, join(ROOT, "src/cli/main.ts")];
/** The same, taking its standard input for a terminal. */
export const ON_TERMINAL = CHECKOUT.toSpliced(1, 0, "--import", "data:text/javascript,process.stdin.isTTY = true");

/** The `watchpost` command as a child process, pointed at one Watchpost and at none of the developer's settings. */
export function commandFor({ url, token }: { url: string; token: string }, [program, ...first] = CHECKOUT) {
  const settings = { WATCHPOST_URL: url, WATCHPOST_TOKEN: token, KUBECONFIG: "/absent" };
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("WATCHPOST_"));
  const start = (args: string[], { input, env, cwd }: RunOptions = {}) => {
    const child = spawn(program, [...first, ...args], {
      cwd,
      env: { ...Object.fromEntries(inherited), ...settings, ...env },
    });
    tether(child);
    child.stdin.on("error", () => {}).end(input);
    const output = { stdout: "", stderr: "" };
    for (const name of ["stdout", "stderr"]) {
      child[name].setEncoding("utf8").on("data", (text) => {
        output[name] += text;
      });
    }
    const ended = once(child, "close").then(([code]) => ({ code, ...output }));
    return { child, output, ended, stop: () => void child.kill() };
  };
  return Object.assign((args: string[], options?: RunOptions) => start(args, options).ended, { start });
}
