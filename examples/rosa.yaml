# A public ROSA cluster with a hosted control plane and three workers, in three zones.
apiVersion: crossplane.redhat-cop.com/v1alpha1
kind: Rosa
metadata:
  name: checkout
spec:
  region: eu-west-1
  # Leave this out to have a password generated. Either way it ends up in Vault.
  adminSecret:
    secretName: checkout-admin
    key: admin.json # {"admin_username": "…", "admin_password": "…"}
