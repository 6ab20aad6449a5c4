import { isName } from "../shell/route.ts";
import { ApiError, request } from "./request.ts";
import type { List } from "./types.ts";

const badName = (message: string): ApiError => new ApiError(400, `name: ${message}`, [{ path: ["name"], message }]);

/** Adds a watch or a webhook to a collection. A PUT alone would replace one of that name without a word. */
export async function create<Item>(
  noun: string,
  collection: string,
  name: string | undefined,
  body: object,
): Promise<Item> {
  if (!name || !isName(name)) throw badName("use up to 63 lower-case letters, digits and inner hyphens");
  const { items } = await request<List<{ name: string }>>("GET", collection);
  if (items.some((item) => item.name === name)) throw badName(`a ${noun} already has this name. Choose another`);
  return request("PUT", `${collection}/${name}`, { body });
}
