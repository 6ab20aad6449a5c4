import type { WorkerOptions } from "miniflare";
import { DEPLOYMENT } from "./deployment.ts";

/** The export that does a helper's work. A header on the public port leads miniflare to any Worker's default export. */
export const HELPER_EXPORT = "Helper";

/** The part of a small Worker's config that runs `handler`, which is the text of a `fetch` method. */
export function helperConfig(name: string, handler: string): WorkerOptions["config"] {
  const contents = `export const ${HELPER_EXPORT} = { ${handler} };
export default { fetch: () => new Response(null, { status: 404 }) };`;
  return {
    name,
    compatibilityDate: DEPLOYMENT.compatibilityDate,
    manifest: { mainModule: "helper.js", modules: { "helper.js": { type: "esm", contents } } },
  };
}
