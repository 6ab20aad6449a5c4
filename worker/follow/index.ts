/** What a durable reader of the log is made of: its place there, its turns on the thread, and its rest after a failure. */
export { Follower } from "./follower.ts";
export { Guard } from "./guard.ts";
export { type Runnable, Runner, STRIDE_STEPS } from "./runner.ts";
