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
---
apiVersion: cluster.open-cluster-management.io/v1beta2
kind: ManagedClusterSet
metadata:
  name: payments
spec:
  clusterSelector: {selectorType: ExclusiveClusterSetLabel}
