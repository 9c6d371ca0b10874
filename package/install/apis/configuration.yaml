apiVersion: pkg.crossplane.io/v1
kind: Configuration
metadata:
  name: configuration-slipway-apis
  annotations:
    # Deleting this deletes the XRDs, and with them every claim.
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  package: configuration-slipway-apis
