# The External Secrets Operator reads Vault as the team, with the service account of ../onboarding/access.yaml.
apiVersion: external-secrets.io/v1
kind: SecretStore
metadata:
  name: clusters
  namespace: payments
spec:
  provider:
    vault:
      server: https://vault.example.com:8200
      path: secret # status.connection.vault.mount
      version: v2
      auth:
        kubernetes:
          mountPath: kubernetes
          role: slipway-team
          serviceAccountRef: {name: cluster-reader}
---
# The cluster's addresses. Naming each key leaves the admin password in Vault.
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata:
  name: ledger-addresses
  namespace: payments
spec:
  refreshInterval: 1h
  secretStoreRef: {kind: SecretStore, name: clusters}
  data:
    - secretKey: apiURL
      remoteRef: {key: clusters/payments/aro/ledger, property: apiURL} # status.connection.vault.path
    - secretKey: consoleURL
      remoteRef: {key: clusters/payments/aro/ledger, property: consoleURL}
---
# The kubeconfig of the grant in ci-job.yaml.
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata:
  name: ledger-deploy
  namespace: payments
spec:
  # Well under half of the token's lifetime, which is all that is left of it when it is replaced.
  refreshInterval: 5m
  secretStoreRef: {kind: SecretStore, name: clusters}
  target: {deletionPolicy: Delete}
  data:
    - secretKey: kubeconfig
      remoteRef: {key: clusters/payments/access/deploy, property: kubeconfig} # the ClusterAccess's status.vault.path
