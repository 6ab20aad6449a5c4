# An example for "watchpost apply -f", for a cluster that "watchpost connect prod" has registered.
clusters:
  prod:
    watches:
      pods:
        resource: pods
      deployments:
        resource: deployments.apps
    webhooks:
      rollouts:
        url: ${ROLLOUTS_URL}
        watches: [deployments]
        trigger: generation
        include: [patch]
      failed-pods:
        url: ${SLACK_URL}
        format: slack
        watches: [pods]
        filter: has(object.status.phase) && object.status.phase == "Failed"
        once:
          seconds: 3600
