const UNITS = [
  ["d", 86_400],
  ["h", 3600],
  ["min", 60],
  ["s", 1],
] as const;

export const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);

/** How long ago, in its largest unit, as in `3 min`. */
export function age(time: string | Date, now = Date.now()): string {
  const seconds = Math.max(0, (now - new Date(time).getTime()) / 1000);
  const [unit, size] = UNITS.find(([, size]) => seconds >= size) ?? ["s", 1];
  return `${Math.floor(seconds / size)} ${unit}`;
}

/** A number of seconds, in the largest unit that gives it exactly. */
export function period(seconds: number): string {
  const [unit, size] = UNITS.find(([, size]) => seconds > 0 && seconds % size === 0) ?? ["s", 1];
  return `${seconds / size} ${unit}`;
}

/** On the user's clock, as a `datetime-local` field has it: `2026-01-31T10:05:00`. Empty for what is no time. */
export function localTime(time: string | number | undefined): string {
  const date = new Date(time ?? Number.NaN);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toJSON()?.slice(0, 19) ?? "";
}

/** The inverse of `localTime`. */
export const isoTime = (local: string): string => new Date(local).toJSON()?.replace(".000Z", "Z") ?? "";

/** Times are shown and typed in whole seconds, so a moment that is asked for takes in the whole of its second. */
export function endOfSecond(moment: string): string {
  return moment.replace(/(T\d\d:\d\d:\d\d)(?=Z|[+-])/, "$1.999");
}

/** The time of day, after its date unless that is today. */
export function clock(time: string | number): string {
  const [date, today] = [localTime(time), localTime(Date.now())];
  return date.slice(0, 10) === today.slice(0, 10) ? date.slice(11) : date.replace("T", " ");
}

export const capital = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

/** With one full stop. A setting's name or an address at its start stays as it is. */
export function sentence(text: string): string {
  const ended = /[.?!]\s*$|^$|\n/.test(text) ? text : `${text}.`;
  return /^[a-z']+[ ,]/.test(ended) ? capital(ended) : ended;
}
