/** `node scripts/rollouts/main.ts FILE` */
import { Command, InvalidArgumentError } from "commander";
import { ensureCluster } from "../launcher/install.js";
import { DEPLOYMENTS, recordRollouts } from "./index.ts";

function count(text: string) {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError("It must be a whole number above 0.");
  return Number(text);
}

await new Command("node scripts/rollouts/main.ts")
  .description("Records the watch events of real rollouts, as NDJSON.")
  .argument("<file>", "where to write the recording")
  .option("--deployments <count>", "how many to create and roll twice", count, DEPLOYMENTS)
  .action(async (file, { deployments }) => {
    ensureCluster();
    console.error(`Wrote ${await recordRollouts(file, deployments)} events to ${file}.`);
  })
  .parseAsync();
