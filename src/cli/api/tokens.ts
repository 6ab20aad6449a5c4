import { type Api, unlessForbidden } from "./client.ts";
import type { TokenView } from "./types.ts";

export const tokenPath = (name: string): string => `/v1/tokens/${encodeURIComponent(name)}`;

export const listTokens = (api: Api): Promise<TokenView[]> => api.list("/v1/tokens");

/** Only the full token sees any. */
export const visibleTokens = (api: Api): Promise<TokenView[]> => listTokens(api).catch(unlessForbidden);
