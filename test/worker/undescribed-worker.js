// The Worker, unable to read the definitions from which an OpenAPI document is built.
import { app } from "../../worker/routes/index.ts";

export { ClusterObject, DirectoryObject, default, RelayObject } from "../../worker/index.ts";

Object.defineProperty(app.openAPIRegistry, "definitions", {
  get() {
    throw new Error("the document is being built in a request");
  },
});
