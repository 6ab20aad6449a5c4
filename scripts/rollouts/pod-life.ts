/** The requests that the scheduler and a kubelet make for one pod, with the Events that they report. */
import { randomInt } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { V1Container, V1Pod } from "@kubernetes/client-node";
import type { ClusterRequest } from "../cluster/request.ts";
import { type PodRun, podStatus, type Stage } from "./pod-status.ts";

export interface Placement extends Omit<PodRun, "times"> {
  node: string;
  /** The images that the node has pulled. */
  images: Set<string>;
}

/** The API's times have whole seconds. */
const timestamp = () => new Date().toISOString().replace(/\.\d+/, "");
const pause = () => sleep(randomInt(200, 1200));

export class PodLife {
  readonly #request: ClusterRequest;
  readonly #placement: Placement;
  readonly #times: PodRun["times"] = {};
  #pod: V1Pod;

  constructor(request: ClusterRequest, pod: V1Pod, placement: Placement) {
    this.#request = request;
    this.#pod = pod;
    this.#placement = placement;
  }

  /** Binds the pod, and takes it as far as Ready. */
  async start() {
    const { name, namespace } = this.#pod.metadata ?? {};
    const { node } = this.#placement;
    await this.#request("POST", `${this.#path}/binding`, { metadata: { name }, target: { kind: "Node", name: node } });
    await this.#report("Scheduled", `Successfully assigned ${namespace}/${name} to ${node}`);
    await this.#enter("creating");
    for (const container of this.#containers) await this.#startContainer(container);
    await this.#enter("running");
    await pause();
    await this.#enter("ready");
  }

  /** Stops the containers of a pod that is being deleted, and completes the deletion. */
  async stop(deleting: V1Pod) {
    this.#pod = deleting;
    for (const each of this.#containers) await this.#report("Killing", `Stopping container ${each.name}`, each);
    await pause();
    await this.#enter("stopped");
    await this.#request("DELETE", `${this.#path}?gracePeriodSeconds=0`);
  }

  get #path() {
    return `/api/v1/namespaces/${this.#pod.metadata?.namespace}/pods/${this.#pod.metadata?.name}`;
  }

  get #containers() {
    return this.#pod.spec?.containers ?? [];
  }

  async #startContainer(container: V1Container) {
    const { name, image = "" } = container;
    const { images } = this.#placement;
    if (images.has(image)) {
      await this.#report("Pulled", `Container image "${image}" already present on machine`, container);
    } else {
      await this.#report("Pulling", `Pulling image "${image}"`, container);
      const start = Date.now();
      await pause();
      const took = `${Date.now() - start}ms`;
      const details = `in ${took} (${took} including waiting). Image size: ${randomInt(2e7, 4e8)} bytes.`;
      await this.#report("Pulled", `Successfully pulled image "${image}" ${details}`, container);
      images.add(image);
    }
    await this.#report("Created", `Created container: ${name}`, container);
    await this.#report("Started", `Started container ${name}`, container);
  }

  async #enter(stage: Stage) {
    this.#times[stage] = timestamp();
    const status = podStatus(this.#pod, stage, { ...this.#placement, times: this.#times });
    this.#pod = await this.#request<V1Pod>("PATCH", `${this.#path}/status?fieldManager=kubelet`, { status });
  }

  /** An Event about a container is the kubelet's, and any other the scheduler's. */
  async #report(reason: string, message: string, container?: V1Container) {
    const { name, namespace, uid, resourceVersion } = this.#pod.metadata ?? {};
    const source = container
      ? { component: "kubelet", host: this.#placement.node }
      : { component: "default-scheduler" };
    const fieldPath = container && `spec.containers{${container.name}}`;
    const nanoseconds = BigInt(Date.now()) * 1_000_000n + (process.hrtime.bigint() % 1_000_000n);
    const manager = container ? "kubelet" : "kube-scheduler";
    await this.#request("POST", `/api/v1/namespaces/${namespace}/events?fieldManager=${manager}`, {
      metadata: { name: `${name}.${nanoseconds.toString(16)}` },
      involvedObject: { kind: "Pod", apiVersion: "v1", namespace, name, uid, resourceVersion, fieldPath },
      type: "Normal",
      reason,
      message,
      source,
      count: 1,
      firstTimestamp: timestamp(),
      lastTimestamp: timestamp(),
      reportingComponent: source.component,
      reportingInstance: source.host,
    });
  }
}
