apiVersion: meta.pkg.crossplane.io/v1
kind: Provider
metadata:
  name: provider-slipway
  annotations:
    meta.crossplane.io/license: Apache-2.0
    meta.crossplane.io/description: Publishes a cluster's credentials to Vault, registers it with the fleet hub, and seeds GitOps.
spec:
  crossplane:
    version: ">=v2.3.0-0"
