# Takes a cluster whose admin login is in Vault to at least this version.
apiVersion: slipway.crossplane.io/v1alpha1
kind: ClusterUpgrade
metadata:
  name: legacy
spec:
  forProvider:
    cluster:
      credentials: {mount: secret, path: clusters/team-a/aro/legacy}
    version: 4.20.15
    acknowledgeUpgradeTo: "4.20"
