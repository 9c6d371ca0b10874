# Logs in to Vault as the provider's own service account, and trusts a private CA.
apiVersion: slipway.crossplane.io/v1alpha1
kind: ProviderConfig
metadata:
  name: default
spec:
  vault:
    address: https://vault.example.com:8200
    caBundleSecretRef: {namespace: crossplane-system, name: vault-ca, key: ca.crt}
    auth:
      kubernetes:
        role: provider-slipway
