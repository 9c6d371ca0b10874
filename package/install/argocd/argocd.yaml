apiVersion: argoproj.io/v1beta1
kind: ArgoCD
metadata:
  name: openshift-gitops
  namespace: openshift-gitops
spec:
  # Crossplane copies a claim's labels to its composite. Tracking by label would take that for a stray, and prune it.
  resourceTrackingMethod: annotation
---
# The Applications install RBAC and Crossplane's providers, either of which amounts to this.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: slipway:argocd
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: cluster-admin
subjects:
  - kind: ServiceAccount
    namespace: openshift-gitops
    name: openshift-gitops-argocd-application-controller
