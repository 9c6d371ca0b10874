apiVersion: crossplane.redhat-cop.com/v1alpha1
kind: Aro
metadata:
  name: piped
spec:
  location: westeurope
  apiServerVisibility: Public
  servicePrincipalSecret:
    secretName: piped-principal
    key: principal.json
