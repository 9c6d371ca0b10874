apiVersion: pkg.crossplane.io/v1
kind: Configuration
metadata:
  name: configuration-slipway-rosa
  annotations:
    # Deleting this deletes the Composition that live clusters use.
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  package: configuration-slipway-rosa
