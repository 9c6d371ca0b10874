# A control plane in your own account, with FIPS, and one NAT gateway for all three zones.
apiVersion: crossplane.redhat-cop.com/v1alpha1
kind: Rosa
metadata:
  name: archive
spec:
  region: us-west-2
  controlPlaneType: Classic
  version: 4.19.20
  egress: SingleNat
  machineCidr: 10.18.0.0/20
  fips: true
  machinePools:
    batch:
      autoscaling: {min: 0, max: 9}
