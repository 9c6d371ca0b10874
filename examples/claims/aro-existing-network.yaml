# An ARO cluster in a network that another team runs, with a custom domain and a customer-managed key.
# docs/guides/aro.md lists the roles that the network's and the key's owners must give first.
apiVersion: crossplane.redhat-cop.com/v1alpha1
kind: Aro
metadata:
  name: vaults
  namespace: custody
spec:
  location: westeurope
  domain: vaults.custody.example.com
  existingNetwork:
    id: /subscriptions/00000000-0000-0000-0000-00000000000a/resourceGroups/networks/providers/Microsoft.Network/virtualNetworks/custody
    controlPlaneSubnet: aro-control-plane
    workerSubnet: aro-workers
    preconfiguredNSG: true
  egress: UserDefinedRouting
  encryption:
    diskEncryptionSetId: /subscriptions/00000000-0000-0000-0000-00000000000a/resourceGroups/keys/providers/Microsoft.Compute/diskEncryptionSets/custody
  servicePrincipalSecret:
    secretName: vaults-principal
    key: principal.json # spObjectId is not needed here
---
# The platform team's part: without it, no claim may use a network or a key that exists already.
apiVersion: apiextensions.crossplane.io/v1beta1
kind: EnvironmentConfig
metadata:
  name: custody
  labels: {slipway.crossplane.io/namespace: custody}
data:
  limits:
    domains: ["*.custody.example.com"]
    existingNetworks:
      - /subscriptions/00000000-0000-0000-0000-00000000000a/resourceGroups/networks/providers/Microsoft.Network/virtualNetworks/custody
    encryptionKeys:
      - /subscriptions/00000000-0000-0000-0000-00000000000a/resourceGroups/keys/providers/Microsoft.Compute/diskEncryptionSets/custody
