# A claim may name only those subnets, keys, accounts and boundaries that the platform lists.
apiVersion: apiextensions.crossplane.io/v1beta1
kind: EnvironmentConfig
metadata:
  name: slipway
data:
  installation: prod-hub
  fleet: {klusterletConfig: behind-proxy}
  limits:
    existingNetworks: [subnet-0a1b2c3d4e5f60001, subnet-0a1b2c3d4e5f60002, subnet-0a1b2c3d4e5f60003]
    encryptionKeys: ["arn:aws:kms:us-east-2:111122223333:key/*"]
    billingAccounts: ["444455556666"]
    permissionsBoundaries: ["arn:aws:iam::111122223333:policy/rosa-boundary"]
---
# The fleet's agent takes nothing from the cluster's own proxy.
apiVersion: config.open-cluster-management.io/v1alpha1
kind: KlusterletConfig
metadata:
  name: behind-proxy
spec:
  hubKubeAPIServerConfig:
    proxyURL: http://proxy.example.com:3128
