# An ARO cluster with a pool for databases, and one of spot machines that costs nothing while it is idle.
apiVersion: crossplane.redhat-cop.com/v1alpha1
kind: Aro
metadata:
  name: analytics
spec:
  location: westeurope
  apiServerVisibility: Public
  ingressVisibility: Public
  servicePrincipalSecret:
    secretName: analytics-principal
    key: principal.json
  machinePools:
    db:
      count: 3
      machineSize: Standard_E8s_v5
      labels: {example.com/role: db}
    batch:
      autoscaling: {min: 0, max: 12}
      spot: true
      taints: [{key: spot, effect: NoSchedule}]
