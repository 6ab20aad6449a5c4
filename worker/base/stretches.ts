/** Arithmetic on stretches of time. One that has no beginning or no end has an infinity there. */

export interface Stretch {
  from: number;
  to: number;
}

/** In order, with those that touch joined, and the empty ones left out. */
export function union(stretches: Stretch[]): Stretch[] {
  const joined: Stretch[] = [];
  for (const { from, to } of stretches.filter((each) => each.from < each.to).sort((a, b) => a.from - b.from || 0)) {
    const last = joined.at(-1);
    if (last && from <= last.to) last.to = Math.max(last.to, to);
    else joined.push({ from, to });
  }
  return joined;
}

/** All the time that is in none of them. */
export function complement(stretches: Stretch[]): Stretch[] {
  const taken = union(stretches);
  const starts = [-Infinity, ...taken.map(({ to }) => to)];
  return union(starts.map((from, index) => ({ from, to: taken[index]?.from ?? Infinity })));
}

export function intersection(a: Stretch[], b: Stretch[]): Stretch[] {
  return complement([...complement(a), ...complement(b)]);
}
