# RBAC knows only plurals, and a chart cannot ask discovery for them.

# The core's resources that a watch of "*" records.
core:
  [
    configmaps,
    endpoints,
    limitranges,
    namespaces,
    nodes,
    persistentvolumeclaims,
    persistentvolumes,
    pods,
    podtemplates,
    replicationcontrollers,
    resourcequotas,
    serviceaccounts,
    services,
  ]

# What a set leaves out unless "include" names it, with a pattern for its names.
optional:
  - { group: "", plural: secrets, names: '^secrets?(\.v1\.?)?$' }
  - { group: "", plural: events, names: '^(events?|ev)(\.|$)' }
  - { group: coordination.k8s.io, plural: leases, names: '^leases?(\.|$)' }

# The other built-in resources that can be named without their group.
common:
  apps: [controllerrevisions, daemonsets, deployments, replicasets, statefulsets]
  batch: [cronjobs, jobs]
  autoscaling: [horizontalpodautoscalers]
  policy: [poddisruptionbudgets]
  networking.k8s.io: [ingressclasses, ingresses, networkpolicies]
  rbac.authorization.k8s.io: [clusterrolebindings, clusterroles, rolebindings, roles]
  storage.k8s.io: [storageclasses]

# Groups that a watch of "*" neither records nor may read.
credentialGroups:
  # These serve Secrets, of this cluster or of others, under another name.
  - cluster.core.oam.dev
  - clusterpedia.io
  - core.cozystack.io
  - core.gardener.cloud
  - ext.cattle.io
  - management.loft.sh
  - search.karmada.io
  # These hold copies of whole manifests, Secrets among them.
  - fleet.cattle.io
  - kubernetes.crossplane.io
  - kubernetes.m.crossplane.io
  - policy.open-cluster-management.io
  - view.open-cluster-management.io
  - work.karmada.io
  - work.open-cluster-management.io
  # These hold tokens, passwords, kubeconfigs or private keys.
  - cluster.clusterpedia.io
  - cluster.kubesphere.io
  - dex.coreos.com
  - iam.kubesphere.io
  - machineconfiguration.openshift.io
  - management.cattle.io
  - oauth.openshift.io
  - route.openshift.io
  - storage.loft.sh
