# To turn a default off, set it to false. So does null, except in a parent chart's own values under Helm 4.2.
image:
  # No image is published. Build the Dockerfile, and push it where your cluster can pull it.
  repository: watchpost
  # By default, the chart's appVersion. Put it in quotes: YAML reads 2.0 as 2, and 0123 as 83.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# A Secret that you make, by default with the release's name. It needs WATCHPOST_TOKEN. Each of its keys becomes a variable,
# such as WATCHPOST_ENCRYPTION_KEY, or SLACK_URL for ${SLACK_URL} below.
existingSecret: ""

cluster:
  # Its name in Watchpost, and in each event. Another name starts an empty history.
  name: local
  # Such as historySeconds and historyBytes.
  settings: {}

# These three are as in a file for "watchpost apply". A change needs no restart.
watches: {}
alerts: {}
webhooks: {}
# Delete the watches, alerts and webhooks that are not named above, those made through the API too.
# Without it, a webhook that you take out is paused, and a watch or an alert stays.
prune: false
# Lets webhooks reach Services in the cluster.
allowPrivateUrls: true

rbac:
  # The rights follow from the watches.
  create: true
  # More rules for the ClusterRole, as for a watch of "*", or one that is made through the API.
  extraRules: []

persistence:
  size: 5Gi
  storageClass: ""
  existingClaim: ""

service:
  port: 8787
# The address to listen on. An IPv6 cluster needs "::".
host: 0.0.0.0

# These two need the Prometheus Operator.
serviceMonitor:
  enabled: false
  # The key of the Secret that holds a token to scrape with.
  tokenKey: WATCHPOST_READ_TOKEN
  labels: {}
prometheusRule:
  enabled: false
  labels: {}

resources:
  requests: { cpu: 100m, memory: 384Mi }
  limits: { memory: 1Gi }
env: []
podAnnotations: {}
nodeSelector: {}
tolerations: []
# The image runs as user and group 1000. Except on OpenShift, fsGroup is 1000 too unless you give it.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile: { type: RuntimeDefault }
