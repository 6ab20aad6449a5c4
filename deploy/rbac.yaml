# What "watchpost connect prod --resources pods,deployments" creates, for a cluster that is managed from git.
# Edit the rules of the first role, and nothing else needs to change.
apiVersion: v1
kind: ServiceAccount
metadata:
  namespace: watchpost
  name: watchpost-prod
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: watchpost:watchpost-prod:read
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: watchpost:watchpost-prod:read
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "watchpost:watchpost-prod:read" }
subjects:
  - { kind: ServiceAccount, namespace: watchpost, name: watchpost-prod }
---
# The UID of kube-system tells this cluster from any other.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: watchpost:watchpost-prod:identify
rules:
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [kube-system]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: watchpost:watchpost-prod:identify
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "watchpost:watchpost-prod:identify" }
subjects:
  - { kind: ServiceAccount, namespace: watchpost, name: watchpost-prod }
---
# For renewToken.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  namespace: watchpost
  name: watchpost:watchpost-prod:renew
rules:
  - apiGroups: [""]
    resources: [serviceaccounts/token]
    resourceNames: [watchpost-prod]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  namespace: watchpost
  name: watchpost:watchpost-prod:renew
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: "watchpost:watchpost-prod:renew" }
subjects:
  - { kind: ServiceAccount, namespace: watchpost, name: watchpost-prod }
