# What provider-slipway needs in order to keep each cluster's record in Vault, and to stop a hub that another has taken
# over. The records themselves are covered by the rights to ConfigMaps that Crossplane gives every provider.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: provider-slipway:records
rules:
  # This namespace's UID is the hub's id.
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [kube-system]
    verbs: [get]
  # Find the index in Vault while the hub has no record yet.
  - apiGroups: [apiextensions.crossplane.io]
    resources: [environmentconfigs]
    resourceNames: [slipway]
    verbs: [get]
  # See that a claim is being deleted, or has come back without its record.
  - apiGroups: [crossplane.redhat-cop.com]
    resources: [aros, rosas]
    verbs: [get, list, watch]
  # Hold a teardown back, by an annotation, until Vault says that this hub manages the cluster.
  - apiGroups: [crossplane.redhat-cop.com]
    resources: [xaros, xrosas]
    verbs: [get, patch]
  # Find the objects of a cluster that an earlier release has released.
  - apiGroups: [protection.crossplane.io]
    resources: [clusterusages]
    verbs: [list]
  # Pause a cluster's resources, by an annotation, and see that they are gone before its range is given out again.
  # Add the API group of each further kind that a blueprint of yours composes.
  - apiGroups:
      - ec2.aws.upbound.io
      - azure.upbound.io
      - authorization.azure.upbound.io
      - managedidentity.azure.upbound.io
      - network.azure.upbound.io
    resources: ["*"]
    verbs: [get, patch]
  - apiGroups: [opentofu.upbound.io, tf.upbound.io]
    resources: [workspaces]
    verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: provider-slipway:records
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: provider-slipway:records
subjects:
  - kind: ServiceAccount
    namespace: crossplane-system
    name: provider-slipway
