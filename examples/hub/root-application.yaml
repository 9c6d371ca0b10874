# Sync waves order only the objects of one Application, so this one holds the others.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: hub
  namespace: openshift-gitops
spec:
  project: default
  destination: {server: "https://kubernetes.default.svc"}
  source: {repoURL: "https://git.example.com/platform/slipway.git", targetRevision: HEAD, path: examples/hub/argocd}
  syncPolicy:
    automated: {selfHeal: true}
    syncOptions: [ServerSideApply=true]
    retry: {limit: 10, backoff: {duration: 15s, factor: 2, maxDuration: 3m}}
