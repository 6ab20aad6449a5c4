/** The built client. No such file exists: scripts/bundle-worker.js makes it while it bundles the Worker. */
declare module "watchpost:dashboard" {
  const files: Record<"html" | "js" | "css" | "svg", string>;
  export default files;
}
