# Read-only access to the whole cluster of ../rosa.yaml, until a date. `slipway kubeconfig audit` prints it.
apiVersion: crossplane.redhat-cop.com/v1alpha1
kind: ClusterAccess
metadata:
  name: audit
spec:
  clusterRef: {kind: Rosa, name: checkout}
  role: view
  tokenLifetime: 8h
  endsAt: "2035-01-31T18:00:00Z"
