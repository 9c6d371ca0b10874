apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: slipway-aro
spec:
  compositeTypeRef:
    apiVersion: crossplane.redhat-cop.com/v1alpha1
    kind: xAro
  mode: Pipeline
  pipeline:
    - step: slipway
      functionRef:
        name: function-slipway
      input:
        apiVersion: slipway.fn.crossplane.io/v1alpha1
        kind: Input
        blueprint: aro
