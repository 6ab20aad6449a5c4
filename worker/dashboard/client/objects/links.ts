import { linkToDialog } from "../shell/route.ts";

export const linkToObject = (watch: string, subject: string): string =>
  linkToDialog({ open: "object", of: watch, subject });

/** An object's history, open at one of its events. */
export const linkToChange = (watch: string, subject: string, sequence?: string): string =>
  linkToDialog({ open: "history", of: watch, subject, event: sequence });
