# A private cluster whose version and capacity are kept in Git.
apiVersion: crossplane.redhat-cop.com/v1alpha1
kind: Rosa
metadata:
  name: ledger
spec:
  region: us-east-2
  version: 4.19.20
  channel: stable-4.19
  apiServerVisibility: Private
  machineCidr: 10.16.0.0/20
  requireImdsV2: true
  workers:
    count: 3
    diskSizeGiB: 150
  machinePools:
    apps:
      machineSize: m6i.2xlarge
      autoscaling: {min: 3, max: 12}
    gpu:
      machineSize: g5.2xlarge
      zone: use2-az1
      count: 2
      diskSizeGiB: 500
      labels: {example.com/gpu: "true"}
      taints:
        - {key: example.com/gpu, effect: NoSchedule}
