# A hosted ROSA cluster without a claim, in subnets that exist already. The provider makes its IAM roles, and puts the
# generated password of its admin in the connection Secret.
apiVersion: slipway.crossplane.io/v1alpha1
kind: RosaCluster
metadata:
  name: shop
spec:
  providerConfigRef: {name: aws}
  writeConnectionSecretToRef: {namespace: crossplane-system, name: shop-rosa}
  forProvider:
    region: eu-west-1
    machineCidr: 10.0.0.0/16
    network:
      privateSubnetIds: [subnet-0a1b2c3d4e5f60718, subnet-0a1b2c3d4e5f60719]
    workers: {count: 2, machineSize: m6i.xlarge}
