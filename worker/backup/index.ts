/** A database as lines of JSON, and the way back from those. */
export { backupLine, checksumAfter, writePage } from "./backup-lines.ts";
export {
  addPage,
  amendStaged,
  beginRestore,
  cancelRestore,
  commitRestore,
  continueRestore,
  recordsToReplace,
  requireWhole,
} from "./restore.ts";
export { Snapshot } from "./snapshot.ts";
