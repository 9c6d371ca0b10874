apiVersion: meta.pkg.crossplane.io/v1
kind: Provider
metadata:
  name: provider-slipway
  annotations:
    meta.crossplane.io/license: Apache-2.0
    meta.crossplane.io/description: Builds ARO and ROSA clusters, publishes their credentials to Vault, registers them with the fleet hub, and seeds GitOps.
spec:
  crossplane:
    version: ">=v2.3.0-0"
