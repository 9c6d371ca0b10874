apiVersion: v1
kind: Namespace
metadata:
  name: payments
  annotations:
    # Deleting a namespace deletes its claims.
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: slipway-tenant
  namespace: payments
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: slipway:tenant
subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: Group
    name: payments
---
# Clusters cost money.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: clusters
  namespace: payments
spec:
  hard:
    count/rosas.crossplane.redhat-cop.com: "5"
    # The team has no Azure account, and must not fall back on the installation's.
    count/aros.crossplane.redhat-cop.com: "0"
---
# With Vault's role slipway-team, this account reads secret/clusters/payments/access/ and nothing else.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: cluster-reader
  namespace: payments
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: act-as-cluster-reader
  namespace: payments
rules:
  # For `kubectl create token cluster-reader`.
  - apiGroups: [""]
    resources: [serviceaccounts/token]
    resourceNames: [cluster-reader]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: act-as-cluster-reader
  namespace: payments
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: act-as-cluster-reader
subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: Group
    name: payments
---
# Vault has the hub check a login with the very token that it was shown.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: payments:vault-login
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: provider-slipway:vault-login
subjects:
  - kind: ServiceAccount
    namespace: payments
    name: cluster-reader
