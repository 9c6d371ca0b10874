# One Azure subscription, with the secret of a service principal.
apiVersion: slipway.crossplane.io/v1alpha1
kind: ProviderConfig
metadata:
  name: azure
spec:
  azure:
    credentials:
      # JSON with clientId, clientSecret, tenantId and subscriptionId, as provider-family-azure reads it.
      secretRef: {namespace: crossplane-system, name: azure-credentials, key: credentials}
---
# The same without a secret. The provider needs package/install/options/workload-identity, and the identity needs a
# federated credential for the hub's issuer and the subject system:serviceaccount:crossplane-system:provider-slipway.
apiVersion: slipway.crossplane.io/v1alpha1
kind: ProviderConfig
metadata:
  name: azure-workload-identity
spec:
  azure:
    credentials:
      workloadIdentity:
        clientID: 00000000-0000-4000-8000-000000000001
        tenantID: 00000000-0000-4000-8000-000000000002
        subscriptionID: 00000000-0000-4000-8000-000000000003
