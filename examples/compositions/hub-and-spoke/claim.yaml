apiVersion: crossplane.redhat-cop.com/v1alpha1
kind: Aro
metadata:
  name: spoke
spec:
  location: westeurope
  subnet: 10.32.0.0/22 # clear of the hub's range, and of every other spoke's
  egress: UserDefinedRouting
  servicePrincipalSecret:
    secretName: spoke-principal
    key: principal.json
