# A public ARO cluster with three workers.
apiVersion: crossplane.redhat-cop.com/v1alpha1
kind: Aro
metadata:
  name: ledger
spec:
  location: westeurope
  apiServerVisibility: Public
  ingressVisibility: Public
  servicePrincipalSecret:
    secretName: ledger-principal
    key: principal.json # {"spClientId": "…", "spClientSecret": "…", "spObjectId": "…"}
