import { type CelValue, celEnv, celList, isCelError } from "@bufbuild/cel";
import { strings } from "@bufbuild/cel/ext";

/** CEL's standard functions and its strings extension, with no budget. */
export const STANDARD = celEnv({ funcs: strings }).funcs;

export function standardEquals(a: CelValue, b: CelValue): boolean {
  return STANDARD.find("_==_")?.call(0, undefined, [a, b]) === true;
}

/** A value as `"%s".format([value])` writes it. */
export function standardText(value: CelValue): string {
  const text = STANDARD.find("format")?.call(0, "%s", [celList([value])]);
  if (isCelError(text)) throw text;
  return String(text);
}
