apiVersion: slipway.crossplane.io/v1alpha1
kind: ProviderConfig
metadata:
  name: default
spec:
  vault:
    address: https://vault.example.com:8200
    # The role that package/vault/setup.sh makes.
    auth: {kubernetes: {role: provider-slipway}}
