apiVersion: meta.pkg.crossplane.io/v1
kind: Configuration
metadata:
  name: configuration-slipway-access
  annotations:
    meta.crossplane.io/license: Apache-2.0
    meta.crossplane.io/description: Gives each ClusterAccess claim a kubeconfig of its own, with a short-lived token.
spec:
  crossplane:
    version: ">=v2.3.0-0"
  # Packaging fills in the registry and the version of Slipway's own packages.
  dependsOn:
    - apiVersion: pkg.crossplane.io/v1
      kind: Configuration
      package: registry.example.com/slipway/configuration-slipway-apis
      version: ">=v0.0.0"
    - apiVersion: pkg.crossplane.io/v1
      kind: Function
      package: registry.example.com/slipway/function-slipway
      version: ">=v0.0.0"
    - apiVersion: pkg.crossplane.io/v1
      kind: Provider
      package: registry.example.com/slipway/provider-slipway
      version: ">=v0.0.0"
