/** How much a change tells, so that a dot which stands for several opens the right one. */
import type { ObjectEvent } from "../../../../src/api/index.ts";
import { canBeDecided, decidedForm, isDecided } from "../../../../src/display/decided.ts";
import { typeOf, VERBS, verbOf } from "../../../../src/display/events.ts";
import { equal } from "../../../../src/kube/json.ts";
import { groupOf, type KubeObject } from "../../../../src/kube/types.ts";

export interface Weight {
  isDecided: boolean;
  /** It changed more than labels, annotations and the number of replicas. */
  isOfContent: boolean;
}

export function weightOf(event: ObjectEvent): Weight {
  const { object, oldObject, manager, user } = event.data;
  const isChange = ![VERBS.existing, VERBS.unwatched].includes(verbOf(event));
  const occasion = { type: typeOf(event.type), object, oldObject: () => oldObject, manager, user };
  const decided = isChange && canBeDecided(object.kind ?? "", groupOf(object.apiVersion)) && isDecided(occasion);
  return {
    isDecided: decided,
    isOfContent: decided && !!oldObject && !equal(contentOf(oldObject), contentOf(object)),
  };
}

function contentOf(object: KubeObject): object {
  const form: KubeObject & { spec?: object } = decidedForm(object);
  return { ...form, metadata: null, spec: { ...form.spec, replicas: null } };
}
