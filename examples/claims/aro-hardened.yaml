# A private ARO cluster with a chosen version, sizes and ranges, FIPS, and the team's own pull secret.
apiVersion: crossplane.redhat-cop.com/v1alpha1
kind: Aro
metadata:
  name: settlement
spec:
  location: westeurope
  apiServerVisibility: Private # the hub needs a route to the network
  version: 4.20.15
  domain: acme-settlement # becomes acme-settlement.westeurope.aroapp.io
  subnet: 10.24.0.0/22
  podCidr: 10.192.0.0/14
  serviceCidr: 172.31.0.0/16
  controlPlane:
    machineSize: Standard_D16s_v5
  workers:
    count: 6
    machineSize: Standard_E8s_v5
    diskSizeGiB: 256
  fips: true
  encryption:
    atHost: true
  servicePrincipalSecret:
    secretName: settlement-principal
    key: principal.json
  pullSecretRef:
    secretName: settlement-pull-secret
    key: .dockerconfigjson
