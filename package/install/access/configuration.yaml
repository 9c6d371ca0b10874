apiVersion: pkg.crossplane.io/v1
kind: Configuration
metadata:
  name: configuration-slipway-access
  annotations:
    # Deleting this deletes the Composition that applies the profiles' limits to live grants.
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  package: configuration-slipway-access
