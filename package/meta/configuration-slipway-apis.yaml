apiVersion: meta.pkg.crossplane.io/v1
kind: Configuration
metadata:
  name: configuration-slipway-apis
  annotations:
    meta.crossplane.io/license: Apache-2.0
    meta.crossplane.io/description: The Aro, Rosa and ClusterAccess claim APIs, without Compositions.
spec:
  crossplane:
    version: ">=v2.3.0-0"
