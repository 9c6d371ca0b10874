# More workers for an ARO cluster whose admin login is in Vault.
apiVersion: slipway.crossplane.io/v1alpha1
kind: AroMachinePools
metadata:
  name: legacy
spec:
  forProvider:
    cluster:
      credentials: {mount: secret, path: clusters/team-a/aro/legacy}
    workerCount: 4
    machinePools:
      batch:
        autoscaling: {min: 0, max: 5}
        machineSize: Standard_D8s_v5
        diskSizeGiB: 128
        spot: true
        taints: [{key: spot, effect: NoSchedule}]
      db:
        count: 2
        zone: "2"
        machineSize: Standard_E8s_v5
        diskSizeGiB: 256
        labels: {example.com/role: db}
    tags: {cost-centre: "4711"}
