import { controllerOf, isMade } from "../../../src/display/decided.ts";
import { isBuiltIn } from "../../../src/display/disclosure.ts";
import { parseExact, valueAt } from "../../../src/kube/json.ts";
import { groupOf, isDeleting, type KubeObject } from "../../../src/kube/types.ts";
import { Refusal } from "../../base/refusal.ts";
import type { Moment, Name } from "../../log/index.ts";
import { identityOf, namedBy, type Ref } from "../../relations/index.ts";
import type { QueryContext, WatchInfo } from "../context.ts";
import { sharedWatches } from "../share.ts";
import { repeatTest, resourceOf, type Source, type Survey, surveyAt } from "../survey.ts";
import type { View } from "../view.ts";
import { type Item, itemOf } from "./item.ts";

/**
 * What others need comes before them, and `*` is every other kind. A quota is last, since it refuses all that it counts
 * until its controller has filled in its status.
 */
const ORDER =
  `namespaces customresourcedefinitions priorityclasses storageclasses persistentvolumes networkpolicies configmaps
  persistentvolumeclaims limitranges clusterroles roles serviceaccounts secrets clusterrolebindings rolebindings services *
  resourcequotas`.split(/\s+/);
const MOST_UNRECORDED = 1000;

export const holdsNamespaces = (watch: WatchInfo): boolean => resourceOf(watch) === "namespaces";

/** Gives the items of a survey's views, and keeps count of what they leave out or need. */
export class ItemReader {
  readonly #context: QueryContext;
  readonly #survey: Survey;
  readonly #named: string[];
  readonly #byKind: Map<string, WatchInfo[]>;
  readonly #unrecorded = new Map<string, Ref>();
  made = 0;

  constructor(context: QueryContext, survey: Survey, named: string[]) {
    this.#context = context;
    this.#survey = survey;
    this.#named = named;
    const watches = [...sharedWatches(context), ...survey.views.map(({ watch }) => watch)];
    this.#byKind = Map.groupBy(new Set(watches), ({ record: { resource } }) => `${resource?.group}/${resource?.kind}`);
  }

  get unrecorded(): Ref[] {
    return [...this.#unrecorded.values()];
  }

  one(view: View, name: Name): Source<Item> {
    return this.#source(view, (after) => {
      const body = after || repeatTest(this.#survey.views, view)(name) ? undefined : view.get(name);
      return body === undefined ? [] : [[name, this.#item(view, parseExact(body) as KubeObject, true)]];
    });
  }

  all(view: View): Source<Item> {
    return this.#source(view, (after) => this.#read(view, after));
  }

  /** A namespace that was made up would take the labels off one that is there, so only a recorded one is given. */
  namespace(name: string, moment: Moment): Source<Item>[] {
    const watches = sharedWatches(this.#context).filter(holdsNamespaces);
    const names = watches.map(({ record }) => record.name);
    const key = { namespace: "", name };
    let view: View | undefined;
    try {
      if (names.length > 0)
        view = surveyAt(this.#context, { watches: names }, moment).views.find((each) => each.get(key));
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
    }
    if (!view) this.#unrecorded.set("", { apiVersion: "v1", kind: "Namespace", ...key });
    return view ? [this.one(view, key)] : [];
  }

  #source({ watch }: View, read: Source<Item>["read"]): Source<Item> {
    const { plural = "", group = "" } = watch.record.resource ?? {};
    const place = isBuiltIn({ apiVersion: `${group}/v1` }) ? ORDER.indexOf(plural) : -1;
    return {
      watch,
      rank: `${10 + (place < 0 ? ORDER.indexOf("*") : place)} ${resourceOf(watch)} ${watch.record.id}`,
      read,
    };
  }

  async *#read(view: View, start: Name | undefined): AsyncGenerator<[Name, Item]> {
    const { namespaces, views } = this.#survey;
    const isRepeated = repeatTest(views, view);
    let after = start;
    do {
      const page = await view.watch.objects.page({ namespaces, after, limit: 500, position: view.at?.seq });
      for (const body of page.items) {
        const object = parseExact(body) as KubeObject;
        const ref = identityOf(object);
        if (this.#isMade(object)) this.made++;
        else if (!isDeleting(object) && !isRepeated(ref)) yield [ref, this.#item(view, object, false)];
      }
      after = page.next;
      await this.#context.platform.yield();
    } while (after);
  }

  #isMade(object: KubeObject): boolean {
    const [ref, controller] = [identityOf(object), controllerOf(object)];
    if (controller)
      this.#need({ ...ref, apiVersion: controller.apiVersion, kind: controller.kind, name: controller.name });
    if (ref.kind !== "Endpoints") return isMade(object);
    const service = this.#survey.views.find(({ watch }) => resourceOf(watch) === "services")?.get(ref);
    return service ? valueAt(JSON.parse(service), ["spec", "selector"]) !== undefined : this.#named.length === 0;
  }

  #item(view: View, object: KubeObject, isNamed: boolean): Item {
    for (const { verb: _, ...ref } of namedBy(object)) {
      if (ref.namespace && !isMade({ apiVersion: ref.apiVersion, kind: ref.kind, metadata: ref })) this.#need(ref);
    }
    return itemOf(this.#context.log, view, object, {
      isNamed,
      hasAutoscaler: () => this.#hasAutoscaler(identityOf(object)),
    });
  }

  #need(ref: Ref): void {
    const { time } = this.#survey.point;
    const hasHeld = ({ record, coverage }: WatchInfo): boolean =>
      coverage
        .held((record.resource?.namespaced && ref.namespace) || undefined)
        .some(({ from, to }) => from <= time && time <= to);
    if (
      this.#unrecorded.size >= MOST_UNRECORDED ||
      this.#byKind.get(`${groupOf(ref.apiVersion)}/${ref.kind}`)?.some(hasHeld)
    )
      return;
    this.#unrecorded.set(JSON.stringify(ref), ref);
  }

  #hasAutoscaler({ kind, namespace, name }: Ref): boolean {
    const search = { namespace, after: this.#context.log.head, text: `"name":${JSON.stringify(name)}`, limit: 100 };
    return (this.#byKind.get("autoscaling/HorizontalPodAutoscaler") ?? []).some(({ objects }) =>
      objects
        .search(search)
        .some((each) =>
          namedBy(JSON.parse(objects.get(each) ?? "{}")).some((target) => target.kind === kind && target.name === name),
        ),
    );
  }
}
