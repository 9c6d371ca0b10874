# The subscription in which the native builder makes and adopts ARO clusters.
apiVersion: slipway.crossplane.io/v1alpha1
kind: ProviderConfig
metadata:
  name: slipway-aro
spec:
  azure:
    credentials:
      # JSON with clientId, clientSecret, tenantId and subscriptionId, as provider-family-azure reads it.
      secretRef: {namespace: crossplane-system, name: azure-credentials, key: credentials}
