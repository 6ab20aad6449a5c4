# What operator.ts needs: its resource, and an account with these rights.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: sites.example.com
spec:
  group: example.com
  scope: Namespaced
  names: { plural: sites, kind: Site }
  versions:
    - name: v1
      served: true
      storage: true
      subresources: { status: {} }
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [image, secret]
              properties: { image: { type: string }, secret: { type: string } }
            status:
              type: object
              properties: { observedGeneration: { type: integer }, replicas: { type: integer } }
---
apiVersion: v1
kind: ServiceAccount
metadata: { name: site-operator, namespace: default }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: site-operator }
rules:
  - { apiGroups: [example.com], resources: [sites], verbs: [get, list, watch] }
  - { apiGroups: [example.com], resources: [sites/status], verbs: [patch] }
  - { apiGroups: [example.com], resources: [sites/finalizers], verbs: [update] }
  - { apiGroups: [apps], resources: [deployments], verbs: [get, list, watch, create, patch, delete] }
  - { apiGroups: [""], resources: [secrets], verbs: [get, list, watch] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: site-operator }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: site-operator }
subjects: [{ kind: ServiceAccount, name: site-operator, namespace: default }]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: site-operator, namespace: default }
rules:
  - { apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: site-operator, namespace: default }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: site-operator }
subjects: [{ kind: ServiceAccount, name: site-operator, namespace: default }]
