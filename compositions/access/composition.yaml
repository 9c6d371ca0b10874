apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: slipway-access
spec:
  compositeTypeRef:
    apiVersion: crossplane.redhat-cop.com/v1alpha1
    kind: xClusterAccess
  mode: Pipeline
  pipeline:
    - step: slipway
      functionRef:
        name: function-slipway
      input:
        apiVersion: slipway.fn.crossplane.io/v1alpha1
        kind: Input
