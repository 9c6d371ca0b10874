# Publishes the admin login of a cluster that Slipway did not build. Needs a ProviderConfig named default.
apiVersion: v1
kind: Secret
metadata:
  namespace: crossplane-system
  name: legacy-admin
stringData:
  apiURL: https://api.legacy.example.com:6443
  consoleURL: https://console-openshift-console.apps.legacy.example.com
  username: cluster-admin
  password: replace-me
---
apiVersion: slipway.crossplane.io/v1alpha1
kind: VaultPublication
metadata:
  name: legacy
spec:
  forProvider:
    sourceSecretRef: {namespace: crossplane-system, name: legacy-admin}
    mount: secret
    path: clusters/team-a/rosa/legacy
    keys: [apiURL, consoleURL, username, password]
  # The cluster outlives this object, and so should its password.
  deletionPolicy: Orphan
