apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: slipway-rosa
spec:
  compositeTypeRef:
    apiVersion: crossplane.redhat-cop.com/v1alpha1
    kind: xRosa
  mode: Pipeline
  pipeline:
    - step: slipway
      functionRef:
        name: function-slipway
      input:
        apiVersion: slipway.fn.crossplane.io/v1alpha1
        kind: Input
        blueprint: rosa
