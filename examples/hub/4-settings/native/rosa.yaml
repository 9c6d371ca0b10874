# The account and the Red Hat organisation in which the native builder makes and adopts ROSA clusters.
apiVersion: slipway.crossplane.io/v1alpha1
kind: ProviderConfig
metadata:
  name: slipway-rosa
spec:
  aws:
    credentials:
      # An AWS credentials file with a [default] profile, as provider-family-aws reads it.
      secretRef: {namespace: crossplane-system, name: aws-credentials, key: credentials}
    clusterManager:
      # JSON with the clientId and clientSecret of a Red Hat service account.
      secretRef: {namespace: crossplane-system, name: ocm-credentials, key: credentials}
