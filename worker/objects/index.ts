/** A watch's objects: writing them, and reading them now or at a moment. */
export { Listing } from "./listing.ts";
export { type EventCounts, ObjectWriter, type WriterOf } from "./object-writer.ts";
export { type ObjectQuery, Objects, PAGE_BYTES, type Versions } from "./objects.ts";
