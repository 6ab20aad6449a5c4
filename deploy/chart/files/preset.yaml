# What "preset: recommended" stands for. The chart needs the set for its rights, and the names to tell which items can be left out.
watches:
  all: { resource: "*", include: [events] }
alerts:
  - crash-loop
  - oom-kill
  - image-pull
  - pod-pending
  - pod-not-ready
  - pod-terminating
  - stuck-rollout
  - workload-unavailable
  - failed-job
  - volume-pending
  - node-not-ready
