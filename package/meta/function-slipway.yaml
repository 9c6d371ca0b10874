apiVersion: meta.pkg.crossplane.io/v1
kind: Function
metadata:
  name: function-slipway
  annotations:
    meta.crossplane.io/license: Apache-2.0
    meta.crossplane.io/description: Expands an Aro or Rosa claim into the resources of an OpenShift cluster.
spec:
  crossplane:
    version: ">=v2.3.0-0"
  capabilities: [composition]
