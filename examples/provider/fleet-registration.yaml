# Imports a cluster that Slipway did not build. Needs a ProviderConfig named default, and a Vault entry with the
# key kubeconfig, or apiURL, username and password. vault-publication.yaml makes such an entry.
apiVersion: slipway.crossplane.io/v1alpha1
kind: FleetRegistration
metadata:
  name: legacy
spec:
  forProvider:
    clusterName: legacy
    credentials: {mount: secret, path: clusters/team-a/rosa/legacy}
    clusterSet: production
    labels: {cloud: Amazon, vendor: OpenShift}
    addons: {searchCollector: false}
