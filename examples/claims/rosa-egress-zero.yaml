# No route to the internet: nodes pull OpenShift through VPC endpoints. The API is private, so the hub needs a path to it.
apiVersion: crossplane.redhat-cop.com/v1alpha1
kind: Rosa
metadata:
  name: sealed
  namespace: research
spec:
  region: eu-west-1
  egress: Zero
  machineCidr: 10.17.0.0/20
---
# The platform's part. The fleet's agent is not among the images that ROSA mirrors, so it comes from a registry that the
# cluster can reach.
apiVersion: apiextensions.crossplane.io/v1beta1
kind: EnvironmentConfig
metadata:
  name: research
  labels: {slipway.crossplane.io/namespace: research}
data:
  fleet: {klusterletConfig: mirrored}
---
apiVersion: config.open-cluster-management.io/v1alpha1
kind: KlusterletConfig
metadata:
  name: mirrored
spec:
  registries:
    - source: registry.redhat.io/multicluster-engine
      mirror: 111122223333.dkr.ecr.eu-west-1.amazonaws.com/multicluster-engine
