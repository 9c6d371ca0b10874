# What provider-slipway needs in order to wake a Workspace: after a restart of the runner, when its Secret changes, and
# during an upgrade. It only ever patches annotations. Before it adopts a cluster, it also checks that no Workspace has
# built that one.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: provider-slipway:workspaces
rules:
  - apiGroups: [opentofu.upbound.io, tf.upbound.io]
    resources: [workspaces]
    verbs: [list, watch, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: provider-slipway:workspaces
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: provider-slipway:workspaces
subjects:
  - kind: ServiceAccount
    namespace: crossplane-system
    name: provider-slipway
