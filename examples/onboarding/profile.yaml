# A team's profile: its settings win over the installation's for claims in the namespace payments.
apiVersion: apiextensions.crossplane.io/v1beta1
kind: EnvironmentConfig
metadata:
  name: payments
  labels:
    slipway.crossplane.io/namespace: payments
data:
  aws:
    providerConfig: payments
    workspaceProviderConfig: payments-rosa
  fleet:
    clusterSet: payments
  tags:
    cost-centre: "4711"
  limits:
    regions: [eu-west-1, eu-central-1, westeurope]
    machineSizes: ["m5.*", "m6i.*", "Standard_D*s_v5"]
    maxWorkers: 24
    addressRanges: [10.0.0.0/12]
    # Unless they are listed, claims can use no existing network and set no fleet label.
    existingNetworks: [subnet-0a1b2c3d4e5f60718, subnet-0a1b2c3d4e5f60719]
    fleetLabels:
      environment: [dev, staging, prod]
  # Each new cluster whose claim names no range gets a /20 of its own. Keep existing networks outside the pool.
  addressPool:
    ranges: [10.8.0.0/13]
    prefixLength: 20
  # For new claims that leave these fields out.
  defaults:
    rosa:
      workers: {machineSize: m6i.xlarge}
---
apiVersion: cluster.open-cluster-management.io/v1beta2
kind: ManagedClusterSet
metadata:
  name: payments
spec:
  clusterSelector: {selectorType: ExclusiveClusterSetLabel}
