apiVersion: crossplane.redhat-cop.com/v1alpha1
kind: Rosa
metadata:
  name: attached
spec:
  region: us-east-2
  machineCidr: 10.33.0.0/20 # clear of every other network on the gateway
  apiServerVisibility: Private
  parameters:
    transitGateway: true
