# For a Vault that cannot reach the hub's API server, and clusters that the hub reaches through a proxy.
apiVersion: slipway.crossplane.io/v1alpha1
kind: ProviderConfig
metadata:
  name: approle
spec:
  vault:
    address: https://vault.example.com:8200
    namespace: platform
    auth:
      appRole:
        roleID: provider-slipway
        secretRef: {namespace: crossplane-system, name: vault, key: secret-id}
  clusters:
    proxyURL: http://proxy.example.com:3128
    caBundleSecretRef: {namespace: crossplane-system, name: cluster-cas, key: ca.crt}
