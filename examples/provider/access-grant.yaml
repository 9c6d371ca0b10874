# A pipeline may edit the namespace shop of a cluster whose admin login is in Vault. Its kubeconfig appears in a Secret.
apiVersion: slipway.crossplane.io/v1alpha1
kind: AccessGrant
metadata:
  name: legacy-ci
spec:
  forProvider:
    cluster:
      credentials: {mount: secret, path: clusters/team-a/rosa/legacy}
    role: edit
    namespaces: [shop]
    deliverTo:
      secretRef: {namespace: pipelines, name: legacy-kubeconfig}
