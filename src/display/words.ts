/** With its thousands set apart: `12,000`. */
export const count = (value: number): string => value.toLocaleString("en");

export function plural(value: number, one: string, many = `${one}s`): string {
  return `${count(value)} ${value === 1 ? one : many}`;
}
