/** What an informer needs to know of selectors. The server evaluates them, so this takes no parser. */

export interface Selectors {
  labelSelector?: string | undefined;
  fieldSelector?: string | undefined;
}

/** The comma-separated terms of a field selector, with their escapes. */
export function fieldTerms(selector = ""): string[] {
  return selector.match(/(?:\\.?|[^\\,])+/gs) ?? [];
}

/** The part of a field selector that concerns the object's name. */
export function nameTerms(selector: string | undefined): string {
  return fieldTerms(selector)
    .filter((term) => /^metadata\.name[!=]/.test(term))
    .join();
}

/** True when an object can leave the selection and still exist, so that its `DELETED` proves nothing. */
export function canBeLeft({ labelSelector = "", fieldSelector }: Selectors): boolean {
  return (
    /\S/.test(labelSelector) || fieldTerms(fieldSelector).some((term) => !/^metadata\.name(space)?[!=]/.test(term))
  );
}

/** The field selector for the objects with one name. */
export function nameSelector(name: string): string {
  return `metadata.name=${name.replace(/[\\,=]/g, "\\$&")}`;
}
