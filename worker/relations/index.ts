/** What refers to what, and what may have caused what. */
export { causesOf, changesOf, occasionOf } from "./causes.ts";
export { identityOf, namedBy, nodeOf, type Ref, valuesAt } from "./references.ts";
export { dependentsOf, relativesOf } from "./relatives.ts";
export { type Found, Scene } from "./scene.ts";
export { troubleSince } from "./trouble.ts";
