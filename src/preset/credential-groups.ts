/** API groups of other products whose objects hold what a Secret would. The preset leaves them out, as it does Secrets. */
export const CREDENTIAL_GROUPS = [
  // These serve Secrets, of this cluster or of others, under another name.
  "cluster.core.oam.dev",
  "clusterpedia.io",
  "core.cozystack.io",
  "core.gardener.cloud",
  "ext.cattle.io",
  "management.loft.sh",
  "search.karmada.io",
  // These hold copies of whole manifests, Secrets among them.
  "fleet.cattle.io",
  "kubernetes.crossplane.io",
  "kubernetes.m.crossplane.io",
  "policy.open-cluster-management.io",
  "view.open-cluster-management.io",
  "work.karmada.io",
  "work.open-cluster-management.io",
  // These hold tokens, passwords, kubeconfigs or private keys.
  "cluster.clusterpedia.io",
  "cluster.kubesphere.io",
  "dex.coreos.com",
  "iam.kubesphere.io",
  "machineconfiguration.openshift.io",
  "management.cattle.io",
  "oauth.openshift.io",
  "route.openshift.io",
  "storage.loft.sh",
];
