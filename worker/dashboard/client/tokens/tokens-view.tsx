import type { VNode } from "preact";
import type { Page, Token } from "../../../../src/api/index.ts";
import type { TokenSettings } from "../../../settings/token.ts";
import { clock } from "../format.ts";
import { useQuery } from "../hooks/use-query.ts";
import * as field from "../settings/fields.tsx";
import { type Fields, SettingsButton } from "../settings/settings-button.tsx";
import { Badge } from "../ui/badge.tsx";
import { Chips } from "../ui/chips.tsx";
import { ConfirmButton, remove } from "../ui/form-dialog.tsx";
import { Empty, LoadedList } from "../ui/states.tsx";
import { Table } from "../ui/table.tsx";
import { doubtsAbout } from "./doubts.ts";

const COLLECTION = "/v1/tokens";
const SCOPES = ["clusters", "watches", "namespaces"] as const;
const FIELDS: Fields<TokenSettings> = {
  access: field.choice("Access", [
    ["read", "Read"],
    ["write", "Read and write"],
    ["audit", "Only send audit records"],
  ]),
  clusters: field.list("Clusters", { placeholder: "All", hint: "Separated by commas." }),
  watches: field.list("Watches", { placeholder: "All", hint: "Only for a token that reads." }),
  namespaces: field.list("Namespaces", { placeholder: "All", hint: "Only for a token that reads." }),
  expiresAt: field.time("Expires", { hint: "Leave it empty for never." }),
};
const FORM = {
  noun: "token",
  collection: COLLECTION,
  fields: FIELDS,
  example: "shop-team",
  doubts: doubtsAbout,
} as const;

export function TokensView(): VNode {
  const tokens = useQuery<Page<Token>>(COLLECTION);
  return (
    <>
      <div class="row">
        <h1 class="grow">Tokens</h1>
        <SettingsButton {...FORM} />
      </div>
      <LoadedList
        query={tokens}
        empty={<Empty title="No token yet">Give each team one that sees only its own part of the clusters.</Empty>}
      >
        {(items) => (
          <div class="card">
            <Table<Token>
              label="Tokens"
              items={items}
              columns={{
                Name: ({ name }) => <strong>{name}</strong>,
                State: ({ status }) => <Badge state={status.phase} />,
                Access: ({ access }) => access,
                Scope: (token) =>
                  SCOPES.some((scope) => token[scope]) ? (
                    <Chips items={SCOPES.map((scope) => token[scope] && `${scope}: ${token[scope].join(", ")}`)} />
                  ) : (
                    "Everything"
                  ),
                Expires: ({ expiresAt }) => <span class="whole">{expiresAt ? clock(expiresAt) : "Never"}</span>,
                Change: (token) => <TokenButtons key={token.name} token={token} />,
              }}
            />
          </div>
        )}
      </LoadedList>
    </>
  );
}

function TokenButtons({ token }: { token: Token }): VNode {
  const { name } = token;
  const revoke = (): Promise<string> => remove(`${COLLECTION}/${name}`).then(() => `The token ${name} is revoked.`);
  return (
    <div class="row buttons">
      <SettingsButton {...FORM} item={token} />
      <ConfirmButton verb="Revoke" target={`token ${name}`} needs="admin" work={revoke}>
        <p>Within 30 seconds it stops working, and its open streams end.</p>
      </ConfirmButton>
    </div>
  );
}
