# The shortest way to start: a token in a Secret. The provider renews it if Vault allows that.
apiVersion: slipway.crossplane.io/v1alpha1
kind: ProviderConfig
metadata:
  name: token
spec:
  vault:
    address: https://vault.example.com:8200
    auth:
      token:
        secretRef: {namespace: crossplane-system, name: vault, key: token}
