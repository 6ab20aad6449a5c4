/** What an alert may say, worked out from the changes that the log recorded. It shares no code with the Worker. */

type Event = ReturnType<typeof JSON.parse>;
export type Rule = { above: number; isGrouped: boolean; forSeconds: number; resolveSeconds: number };

interface Held {
  since: number;
  clearedAt?: number;
  /** New settings are applied a moment after they are given, so the Worker's times may be later than these. */
  isExact: boolean;
}

export const settingsOf = ({ above, isGrouped, ...periods }: Rule) => ({
  watch: "main",
  when: `int(object.data.level) > ${above}`,
  groupBy: isGrouped ? "object.data.team" : undefined,
  ...periods,
});

const groupOf = (isGrouped: boolean, { data, metadata }: Event) => (isGrouped ? data.team : `default/${metadata.name}`);

export class AlertModel {
  readonly #fail: (what: string) => void;
  readonly #objects: Map<string, Event>;
  readonly #held = new Map<string, Held>();
  readonly #instances = new Set<string>();
  #rule: Rule | undefined;
  /** The group of each object for which the rule holds, and the objects that each group fired for. */
  #groups = new Map<string, string>();
  readonly #subjects = new Map<string, string[]>();
  /** The groups that were firing when the grouping changed, and still are. They keep their objects. */
  readonly #kept: { isGrouped: boolean; groups: Set<string> }[] = [];
  /** By group. */
  readonly firing = new Map<string, string>();

  constructor(objects: Event[], fail: (what: string) => void) {
    this.#objects = new Map(objects.map((object) => [object.metadata.name, object]));
    this.#fail = fail;
  }

  /** With no rule, the alert is deleted. */
  configure(rule: Rule | undefined, time: number) {
    if (!this.#rule) this.#held.clear();
    if (rule && this.#rule && rule.isGrouped !== this.#rule.isGrouped) {
      this.#kept.push({ isGrouped: this.#rule.isGrouped, groups: new Set(this.firing.keys()) });
    }
    const isPass = rule?.above !== this.#rule?.above || rule?.isGrouped !== this.#rule?.isGrouped;
    this.#rule = rule;
    this.#judge(time, isPass);
    for (const held of this.#held.values()) held.isExact = false;
  }

  /** When new settings have every object judged again, a group that is kept takes all that it would have had. */
  groupsOf(objects: Iterable<Event>, isPass = false): Map<string, string> {
    const rule = this.#rule;
    const holding = [...objects].filter(({ data }) => rule && Number(data.level) > rule.above);
    return new Map(
      holding.map((object) => {
        const { name } = object.metadata;
        const isOwn = (group: string) =>
          isPass || this.#groups.get(name) === group || this.#subjects.get(group)?.includes(`default/${name}`);
        const keeper = this.#kept.find(
          ({ isGrouped, groups }) => groups.has(groupOf(isGrouped, object)) && isOwn(groupOf(isGrouped, object)),
        );
        return [name, groupOf((keeper ?? rule).isGrouped, object)];
      }),
    );
  }

  take({ type, time, data }: Event) {
    const [verb, now] = [type.split(".").at(-1), Date.parse(time)];
    if (verb === "firing") this.#fire(data, now);
    else if (verb === "resolved") this.#resolve(data, now);
    else if (verb === "deleted") this.#objects.delete(data.object.metadata.name);
    else this.#objects.set(data.object.metadata.name, data.object);
    this.#judge(now);
  }

  #judge(now: number, isPass = false) {
    this.#groups = this.groupsOf(this.#objects.values(), isPass);
    const groups = new Set(this.#groups.values());
    for (const [group, held] of this.#held) if (!groups.has(group)) held.clearedAt ??= now;
    for (const group of groups) {
      const held = this.#held.get(group);
      const isShort = now - (held?.clearedAt ?? now) < (this.#rule?.resolveSeconds ?? 0) * 1000;
      if (held && (!held.clearedAt || isShort || !held.isExact || this.firing.has(group))) held.clearedAt = undefined;
      else this.#held.set(group, { since: now, isExact: true });
    }
  }

  #fire({ group, instance, since, subjects }: Event, now: number) {
    this.#subjects.set(group, subjects);
    const [held, began] = [this.#held.get(group), Date.parse(since)];
    if (this.firing.has(group)) this.#fail(`${group} fires twice`);
    if (this.#instances.size === this.#instances.add(instance).size) this.#fail(`${group} has an old instance`);
    if (!held || held.clearedAt) this.#fail(`${group} fires while it is false`);
    else if (held.isExact ? began !== held.since : began < held.since)
      this.#fail(`${group} began at ${held.since}, not ${began}`);
    if (now < began + (this.#rule?.forSeconds ?? 0) * 1000) this.#fail(`${group} fires early`);
    this.firing.set(group, instance);
  }

  #resolve({ group, instance, cause }: Event, now: number) {
    const { clearedAt = Infinity } = this.#held.get(group) ?? {};
    if (this.firing.get(group) !== instance) this.#fail(`${group} resolves what is not firing`);
    if ((cause === "deleted") !== !this.#rule) this.#fail(`${group} resolves with the cause ${cause}`);
    if (now < clearedAt + (this.#rule?.resolveSeconds ?? 0) * 1000) this.#fail(`${group} resolves early`);
    this.firing.delete(group);
    for (const { groups } of this.#kept) groups.delete(group);
    this.#held.delete(group);
  }
}
