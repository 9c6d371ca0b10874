# The team's account for the native builder, which also serves each claim that adopts a cluster.
apiVersion: slipway.crossplane.io/v1alpha1
kind: ProviderConfig
metadata:
  name: payments-rosa
spec:
  aws:
    credentials:
      secretRef: {namespace: crossplane-system, name: payments-aws, key: credentials}
    clusterManager:
      secretRef: {namespace: crossplane-system, name: ocm-credentials, key: credentials}
