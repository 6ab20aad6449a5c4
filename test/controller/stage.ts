import { onTestFinished, vi } from "vitest";
import { createController } from "../../src/index.ts";
import { setStage } from "../informer/stage.ts";

export const FINALIZER = "example.com/cleanup";

/** A controller of widgets on a simulated server. `reconcile` is a spy on the one given. */
export function setUp({ reconcile: work = (_widget, _context) => {}, ...options } = {}) {
  const stage = setStage();
  const { server, clock, common } = stage;
  server.install({ kind: "Widget" });
  const reconcile = vi.fn(work);
  const controller = createController({ ...common, resource: "widgets", reconcile, ...options });
  const errors = [];
  controller.on("error", (error) => errors.push(error));
  onTestFinished(controller.stop);
  return {
    ...stage,
    controller,
    reconcile,
    errors,
    async start() {
      await controller.start();
      await clock.advance(0);
    },
    /** As in `PATCH widgets/status 200`. */
    writes: () =>
      server.requests
        .filter(({ verb }) => verb === "write")
        .map(
          ({ method, resource, subresource, status }) =>
            `${method} ${[resource, subresource ?? []].flat().join("/")} ${status}`,
        ),
  };
}
