# What provider-slipway needs beyond the rights that Crossplane's RBAC manager gives every provider
# (its own kinds, Secrets, ConfigMaps, Leases and core Events). No package can carry RBAC, so apply this beside it.
# The service account's name is fixed by ../install/runtime/provider.yaml.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: provider-slipway:vault-login
rules:
  # A Vault that has no reviewer token of its own checks a Kubernetes login by sending a TokenReview with the very
  # token that it was shown. Not needed for token or AppRole login.
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: provider-slipway:vault-login
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: provider-slipway:vault-login
subjects:
  - kind: ServiceAccount
    namespace: crossplane-system
    name: provider-slipway
