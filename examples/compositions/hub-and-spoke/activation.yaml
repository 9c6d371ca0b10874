# The kinds that this Composition adds to those that Slipway's package activates.
apiVersion: apiextensions.crossplane.io/v1alpha1
kind: ManagedResourceActivationPolicy
metadata:
  name: slipway-hub-and-spoke
spec:
  activate:
    - privatednsarecords.network.azure.upbound.io
    - privatednszones.network.azure.upbound.io
    - privatednszonevirtualnetworklinks.network.azure.upbound.io
    - routes.network.azure.upbound.io
    - virtualnetworkpeerings.network.azure.upbound.io
