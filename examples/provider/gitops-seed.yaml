# Seeds any cluster that has joined the hub, whoever registered it. A public repository needs no Vault.
apiVersion: slipway.crossplane.io/v1alpha1
kind: GitOpsSeed
metadata:
  name: legacy
spec:
  forProvider:
    clusterName: legacy
    repository:
      url: https://git.example.com/platform/fleet.git
      revision: main
      path: clusters/team-a/rosa/legacy
