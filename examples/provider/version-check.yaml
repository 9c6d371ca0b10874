# Becomes ready if ARO offers this version in this region. It changes nothing in Azure.
apiVersion: slipway.crossplane.io/v1alpha1
kind: VersionCheck
metadata:
  name: aro-eastus
spec:
  providerConfigRef: {name: azure}
  forProvider:
    clusterKind: AroCluster
    location: eastus
    version: 4.19.20
