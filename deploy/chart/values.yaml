# To turn a default off, set it to false. So does null, except with --set or in a parent chart's own values under Helm 4.2.
image:
  # No image is published. Build the Dockerfile, and push it where your cluster can pull it.
  repository: watchpost
  # By default, the chart's appVersion. Put it in quotes: YAML reads 2.0 as 2, and 0123 as 83.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# A Secret that you make, by default with the release's name. It needs WATCHPOST_TOKEN. Each of its keys becomes a variable,
# such as WATCHPOST_ENCRYPTION_KEY, or HOOK_URL for ${HOOK_URL} below.
existingSecret: ""

cluster:
  # Its name in Watchpost, and in each event. Another name starts an empty history.
  name: local
  # Such as historySeconds and historyBytes.
  settings: {}

# "recommended" records every kind but Secrets and Leases, and has an alert for each built-in rule.
# "auto" is the same unless you name watches, and false is no preset.
preset: auto

# These are as in a file for "watchpost apply". A change needs no restart.
# A watch or alert replaces the preset's of that name, and false leaves it out.
watches: {}
alerts: {}
webhooks: {}
# tokens:
#   shop: { namespaces: [shop] }

# Delete the watches, alerts and webhooks that are not named above, those made through the API too, and tokens if you give that section.
# Without it, a webhook that you take out is paused, and a watch, an alert or a token stays.
prune: false
# Lets webhooks reach Services in the cluster.
allowPrivateUrls: true

# The webhook "slack", which gets every alert and Watchpost's own health. webhooks.slack can change its fields.
slack:
  enabled: false
  # The key of the Secret that holds the URL of an incoming webhook.
  urlKey: SLACK_URL

rbac:
  # The rights follow from the watches.
  create: true
  # More rules for the ClusterRole, as for a watch that is made through the API.
  extraRules: []
  # API groups that a watch of "*" neither records nor may read, besides the credentialGroups of files/resources.yaml.
  excludeGroups: []

persistence:
  size: 5Gi
  storageClass: ""
  existingClaim: ""

service:
  port: 8787
# The address to listen on. An IPv6 cluster needs "::".
host: 0.0.0.0

# It also sets WATCHPOST_PUBLIC_URL, so that chat messages link to the dashboard.
ingress:
  enabled: false
  host: ""
  className: ""
  annotations: {}
  # Without it, tokens cross the network in the clear.
  tls: true
  # The Secret with the host's certificate. By default, the Ingress controller uses its own.
  tlsSecret: ""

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
