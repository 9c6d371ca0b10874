# No route to the internet: nodes pull OpenShift through VPC endpoints. The API is private, so the hub needs a path to it.
apiVersion: crossplane.redhat-cop.com/v1alpha1
kind: Rosa
metadata:
  name: sealed
spec:
  region: eu-west-1
  egress: Zero
  machineCidr: 10.17.0.0/20
