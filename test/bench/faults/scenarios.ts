/** Each scenario begins with the pods `a1` and `b1`. */
import { setTimeout as sleep } from "node:timers/promises";
import type { Stage } from "./stage.ts";

/** Time for what is under way to finish, where no event marks its end. */
const QUIET_MS = 500;

/** Something seen besides the events. */
type Remark = { text: string; isRight: boolean };

export interface Scenario {
  title: string;
  /** The events that should follow, in order. */
  expected: string[];
  play(stage: Stage): Promise<Remark | undefined>;
}

export const SCENARIOS: Scenario[] = [
  {
    title: "A new watch replays older versions",
    expected: ["updated b2"],
    async play({ server, begin, put, outage }) {
      await begin(() => [2, 3].map((revision) => put("a", revision)));
      server.fail("watch", { type: "replay", last: 2 });
      outage(() => put("b", 2));
    },
  },
  {
    title: "Lists have an empty version, and the watch breaks",
    expected: ["deleted b1"],
    async play({ server, begin, put, outage }) {
      server.configure({ emptyListVersion: true, streamingList: "unprocessable" });
      for (const revision of [2, 3]) put("a", revision);
      await begin();
      // The objects with which such a watch begins must have been read.
      await sleep(QUIET_MS);
      outage(() => server.delete("pods", "b"));
    },
  },
  {
    title: "An error handler calls `start()` three times",
    expected: ["updated a2"],
    async play({ server, informer, hooks, begin, put, outage, settle }) {
      await begin();
      hooks.error = () => {
        for (let call = 0; call < 3; call++) void informer.start();
      };
      outage(() => put("a", 2));
      await settle();
      await sleep(QUIET_MS);
      const { length } = server.openWatches;
      return { text: `watches open: ${length}`, isRight: length === 1 };
    },
  },
  {
    title: "The first handler calls `list()`",
    expected: ["added a1", "added b1"],
    async play({ informer, hooks, settle }) {
      let seen: number | undefined;
      hooks.event = () => {
        seen ??= informer.list().length;
      };
      await informer.start();
      await settle();
      return { text: `it saw ${seen} of 2 pods`, isRight: seen === 2 };
    },
  },
  {
    title: "A pod is recreated during an outage, and that history expires",
    expected: ["deleted a1", "added a2"],
    async play({ server, begin, put, outage }) {
      await begin();
      outage(() => {
        server.delete("pods", "a");
        put("a", 2);
        server.compact();
      });
    },
  },
  {
    title: "A pod is deleted during an outage, and that history expires",
    expected: ["deleted b1"],
    async play({ server, begin, outage }) {
      await begin();
      outage(() => {
        server.delete("pods", "b");
        server.compact();
      });
    },
  },
  {
    title: "A handler throws once",
    expected: ["updated a2"],
    async play({ hooks, heard, begin, put, wait }) {
      await begin();
      const failure = new Error("the handler failed");
      let escaped = false;
      const onRejection = (reason: unknown) => {
        if (reason !== failure) throw reason;
        escaped = true;
      };
      process.on("unhandledRejection", onRejection);
      hooks.event = () => {
        hooks.event = () => {};
        throw failure;
      };
      put("a", 2);
      await wait(() => escaped || heard.length > 0);
      process.off("unhandledRejection", onRejection);
      return escaped ? { text: "an unhandled rejection, which ends a Node process", isRight: false } : undefined;
    },
  },
  {
    title: "The cluster is restored from a backup",
    expected: ["updated a1"],
    async play({ server, begin, put }) {
      const backup = server.snapshot();
      await begin(() => [2, 3].map((revision) => put("a", revision)));
      server.restore(backup);
    },
  },
  {
    title: "The first connection is refused",
    expected: ["added a1", "added b1"],
    async play({ server, informer }) {
      server.fail({}, { type: "refuse" });
      await informer.start();
      const { length } = informer.list();
      return { text: `\`start()\` resolved with ${length} of 2 pods`, isRight: length === 2 };
    },
  },
  {
    title: "A line of garbage takes the place of an event",
    expected: ["updated a2"],
    async play({ server, begin, put, outage }) {
      await begin();
      server.fail("watch", { type: "garbage", text: "<html>", replace: true });
      outage(() => put("a", 2));
    },
  },
  {
    title: "Two deletions share a version, and the watch breaks between them",
    expected: ["deleted a1", "deleted b1"],
    async play({ server, begin, outage }) {
      await begin();
      const pods = server.list("pods");
      const oneAndAHalf = Math.round(JSON.stringify({ type: "DELETED", object: pods[0] }).length * 1.5);
      server.fail("watch", { type: "break", afterBytes: oneAndAHalf });
      outage(() => server.deleteTogether(pods));
    },
  },
];
