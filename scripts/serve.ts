// `watchpost serve`, on the checkout's Worker in place of the packaged one.
import { runCli } from "../src/cli/program.ts";
import { bundleWorker } from "./bundle-worker.js";

await runCli(["serve", ...process.argv.slice(2)], { loadWorker: () => bundleWorker() });
