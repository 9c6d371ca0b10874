apiVersion: apiextensions.crossplane.io/v1beta1
kind: EnvironmentConfig
metadata:
  name: slipway
data:
  installation: prod-hub
  # Gives each new cluster a range of its own. Without a pool, each private cluster's claim must name one.
  # addressPool: {ranges: [10.64.0.0/12], prefixLength: 20}
  gitops:
    repository:
      url: https://git.example.com/platform/fleet.git
  azure:
    # az ad sp show --id f1dd0a37-89c6-4e07-bcd1-ffd3d43d8875 --query id
    resourceProviderObjectId: 11111111-2222-3333-4444-555555555555
    # One that `az aro get-versions` lists.
    version: 4.20.15
    pullSecretRef:
      namespace: crossplane-system
      name: pull-secret
      key: .dockerconfigjson
