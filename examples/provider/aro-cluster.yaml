# An ARO cluster without a claim. The resource group and the subnets exist already, and both the service principal and
# ARO's resource provider have the role Network Contributor on the network.
apiVersion: slipway.crossplane.io/v1alpha1
kind: AroCluster
metadata:
  name: shop
spec:
  providerConfigRef: {name: azure}
  writeConnectionSecretToRef: {namespace: crossplane-system, name: shop-aro}
  forProvider:
    location: westeurope
    resourceGroupName: shop
    version: 4.20.15
    network:
      controlPlaneSubnetId: /subscriptions/00000000-0000-4000-8000-000000000003/resourceGroups/shop/providers/Microsoft.Network/virtualNetworks/shop/subnets/control-plane
      workerSubnetId: /subscriptions/00000000-0000-4000-8000-000000000003/resourceGroups/shop/providers/Microsoft.Network/virtualNetworks/shop/subnets/workers
    servicePrincipal:
      clientIDRef: {namespace: crossplane-system, name: shop-principal, key: clientId}
      clientSecretRef: {namespace: crossplane-system, name: shop-principal, key: clientSecret}
    pullSecretRef: {namespace: crossplane-system, name: pull-secret, key: .dockerconfigjson}
