apiVersion: meta.pkg.crossplane.io/v1
kind: Configuration
metadata:
  name: configuration-slipway-aro
  annotations:
    meta.crossplane.io/license: Apache-2.0
    meta.crossplane.io/description: Builds Azure Red Hat OpenShift clusters from Aro claims.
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
    - apiVersion: pkg.crossplane.io/v1
      kind: Provider
      package: xpkg.upbound.io/upbound/provider-opentofu
      version: ">=v1.1.10, <v2.0.0"
    - apiVersion: pkg.crossplane.io/v1
      kind: Provider
      package: xpkg.crossplane.io/crossplane-contrib/provider-family-azure
      version: ">=v2.7.0, <v3.0.0"
    - apiVersion: pkg.crossplane.io/v1
      kind: Provider
      package: xpkg.crossplane.io/crossplane-contrib/provider-azure-network
      version: ">=v2.7.0, <v3.0.0"
    - apiVersion: pkg.crossplane.io/v1
      kind: Provider
      package: xpkg.crossplane.io/crossplane-contrib/provider-azure-authorization
      version: ">=v2.7.0, <v3.0.0"
    - apiVersion: pkg.crossplane.io/v1
      kind: Provider
      package: xpkg.crossplane.io/crossplane-contrib/provider-azure-managedidentity
      version: ">=v2.7.0, <v3.0.0"
---
# The kinds that the blueprint composes. Crossplane then need not serve the hundreds of others.
apiVersion: apiextensions.crossplane.io/v1alpha1
kind: ManagedResourceActivationPolicy
metadata:
  name: slipway-aro
spec:
  activate:
    - resourcegroups.azure.upbound.io
    - roleassignments.authorization.azure.upbound.io
    - routetables.network.azure.upbound.io
    - subnetroutetableassociations.network.azure.upbound.io
    - subnets.network.azure.upbound.io
    - userassignedidentities.managedidentity.azure.upbound.io
    - virtualnetworks.network.azure.upbound.io
    - workspaces.opentofu.upbound.io
