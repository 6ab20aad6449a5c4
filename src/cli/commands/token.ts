import { type Command, Option } from "commander";
import { type Row, table } from "../../answers/table.ts";
import { type Token, tokenPath } from "../../api/index.ts";
import { openApi } from "../api/endpoint.ts";
import { parseExpiry } from "../moment.ts";
import { listOf, type OutputOptions, outputOption, parseName } from "../options.ts";
import { note, print, printJson } from "../output/terminal.ts";

type CreateOptions = OutputOptions &
  Pick<Token, "access" | "clusters" | "watches" | "namespaces"> & { expires?: string };

export function addTokenCommand(program: Command): void {
  const command = program
    .command("token")
    .description("make, list and revoke tokens for some clusters, watches or namespaces");
  command
    .command("create")
    .description("make a token, and print it this once")
    .argument("<name>", "what to call it", parseName)
    .addOption(
      new Option("--access <access>", "write also manages its clusters, and audit only sends audit records")
        .choices(["read", "write", "audit"])
        .default("read"),
    )
    .option("-c, --clusters <names>", "only these clusters (default: all)", listOf(parseName))
    .option("-w, --watches <names>", "only these watches or sets (default: all)", listOf())
    .option("-n, --namespaces <names>", "only these namespaces (default: all)", listOf(parseName))
    .option("--expires <when>", "after 12h or 90d, or at an RFC 3339 time (default: never)", (value) =>
      parseExpiry(value),
    )
    .addOption(outputOption())
    .action(create);
  command.command("list").description("show the tokens and their scopes").addOption(outputOption()).action(list);
  command
    .command("revoke")
    .description("end a token, and its open streams, within 30 s")
    .argument("<name>", "the token's name", parseName)
    .action(revoke);
}

async function create(name: string, { output, expires, ...scope }: CreateOptions): Promise<void> {
  const api = openApi();
  if ((await api.tokens()).some((token) => token.name === name)) {
    throw new Error(`there is a token "${name}" already. Revoke it first, or choose another name.`);
  }
  const made = await api.json<Token>("PUT", tokenPath(name), { body: { ...scope, expiresAt: expires } });
  if (output === "json") return printJson(made);
  note(`Token "${name}" is made. It is shown only this once:`);
  print(made.token ?? "");
}

async function list({ output }: OutputOptions): Promise<void> {
  const items = await openApi().tokens();
  if (output === "json") printJson({ items });
  else if (items.length > 0) print(table(items.map(tokenRow)));
  else note('There is no token but those of the Worker\'s settings. Make one with "watchpost token create".');
}

async function revoke(name: string): Promise<void> {
  await openApi().json("DELETE", tokenPath(name));
  print(`Token "${name}" is revoked.`);
}

export function tokenRow({ name, access, clusters, watches, namespaces, expiresAt = "never", status }: Token): Row {
  const [CLUSTERS, WATCHES, NAMESPACES] = [clusters, watches, namespaces].map((names) => names?.join() ?? "all");
  const EXPIRES = status.phase === "expired" ? `${expiresAt} (expired)` : expiresAt;
  return { TOKEN: name, ACCESS: access, CLUSTERS, WATCHES, NAMESPACES, EXPIRES };
}
