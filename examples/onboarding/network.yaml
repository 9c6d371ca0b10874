# The account in which the team's networks are made.
apiVersion: aws.upbound.io/v1beta1
kind: ProviderConfig
metadata:
  name: payments
spec:
  credentials:
    source: Secret
    secretRef: {namespace: crossplane-system, name: payments-aws, key: credentials}
