import type { Json, Stage } from "./stage.ts";

interface Options {
  metadata?: object;
  spec?: object;
  /** The names of its init containers. */
  init?: string[];
}

/** A pod with the container `app`. Each method writes the status that the kubelet would. */
export class Pod {
  readonly #stage: Stage;
  readonly #init: Json[];
  readonly #app: Json;
  #conditions: Json[] = [];
  #phase = "Pending";
  readonly key: string;

  constructor(stage: Stage, name: string, { metadata, spec, init = [] }: Options = {}) {
    const reason = init.length > 0 ? "PodInitializing" : "ContainerCreating";
    const blank = (name: string) => ({
      name,
      ready: false,
      restartCount: 0,
      state: { waiting: { reason } },
      lastState: {},
    });
    this.#stage = stage;
    this.#init = init.map(blank);
    this.#app = blank("app");
    this.key = `default/${name}`;
    stage.server.create({
      kind: "Pod",
      metadata: { name, finalizers: ["example.com/kubelet"], ...metadata },
      spec: { restartPolicy: "Always", ...spec },
      status: { phase: "Pending" },
    });
  }

  /** For what the scheduler and the controllers write. */
  condition(type: string, status: string, reason?: string) {
    this.#setCondition(type, status, reason);
    this.#stage.server.patch("pods", this.key, { status: { conditions: this.#conditions } });
    return this;
  }

  schedule() {
    this.#stage.server.patch("pods", this.key, { spec: { nodeName: "worker" } });
    return this.condition("PodScheduled", "True");
  }

  create() {
    return this.schedule().#report();
  }

  wait(reason: string, name = "app") {
    const container = this.#container(name);
    if (container.state.terminated) container.lastState = container.state;
    container.state = { waiting: { reason } };
    return this.#report();
  }

  start(name = "app") {
    const container = this.#container(name);
    if (container.state.terminated) container.lastState = container.state;
    if (container.lastState.terminated) container.restartCount++;
    container.state = { running: { startedAt: this.#stage.time() } };
    if (name === "app") this.#phase = "Running";
    return this.#report();
  }

  probe(ready: boolean, name = "app") {
    this.#container(name).ready = ready;
    return this.#report();
  }

  exit(exitCode: number, name = "app", reason = exitCode ? "Error" : "Completed") {
    const container = this.#container(name);
    const { startedAt } = container.state.running;
    container.state = { terminated: { exitCode, reason, startedAt, finishedAt: this.#stage.time() } };
    container.ready = name !== "app" && exitCode === 0;
    return this.#report();
  }

  runOutOfMemory() {
    return this.exit(137, "app", "OOMKilled");
  }

  finish(phase: "Succeeded" | "Failed") {
    this.#phase = phase;
    return this.#report();
  }

  run() {
    return this.create().start().probe(true);
  }

  /** Its `deletionTimestamp` is when the grace period ends, which the simulated server takes to be now. */
  delete() {
    this.#stage.server.delete("pods", this.key);
    return this;
  }

  remove() {
    this.delete().#stage.server.patch("pods", this.key, { metadata: { finalizers: null } });
  }

  #container(name: string) {
    return this.#init.find((each) => each.name === name) ?? this.#app;
  }

  #setCondition(type: string, status: string, reason?: string) {
    const old = this.#conditions.find((each) => each.type === type);
    const lastTransitionTime = old?.status === status ? old.lastTransitionTime : this.#stage.time();
    this.#conditions = [
      ...this.#conditions.filter((each) => each !== old),
      { type, status, reason, lastTransitionTime },
    ];
  }

  #report() {
    const isReady = [...this.#init, this.#app].every(({ ready }) => ready);
    const reason = { Succeeded: "PodCompleted", Failed: "PodFailed" }[this.#phase] ?? "ContainersNotReady";
    this.#setCondition("Ready", isReady ? "True" : "False", isReady ? undefined : reason);
    this.#stage.server.patch("pods", this.key, {
      status: {
        phase: this.#phase,
        conditions: this.#conditions,
        initContainerStatuses: this.#init.length > 0 ? this.#init : undefined,
        containerStatuses: [this.#app],
      },
    });
    return this;
  }
}
