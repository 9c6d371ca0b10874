# In a network that someone else owns, behind a proxy, with the company's keys.
apiVersion: crossplane.redhat-cop.com/v1alpha1
kind: Rosa
metadata:
  name: cards
spec:
  region: us-east-2
  domain: cards
  apiServerVisibility: Private
  machineCidr: 10.20.0.0/20
  existingNetwork:
    privateSubnetIds: [subnet-0a1b2c3d4e5f60001, subnet-0a1b2c3d4e5f60002, subnet-0a1b2c3d4e5f60003]
  proxy:
    httpProxy: http://proxy.example.com:3128
    httpsProxy: http://proxy.example.com:3128
    noProxy: [.example.com, 10.0.0.0/8]
  fips: true
  requireImdsV2: true
  encryption:
    kmsKeyArn: arn:aws:kms:us-east-2:111122223333:key/1234abcd-12ab-44cd-86ef-1234567890ab
    etcdKmsKeyArn: arn:aws:kms:us-east-2:111122223333:key/0987dcba-09fe-47dc-a5ba-ab0987654321
  billingAccount: "444455556666"
  permissionsBoundary: arn:aws:iam::111122223333:policy/rosa-boundary
