# One AWS account, with an access key, and its Red Hat organisation.
apiVersion: slipway.crossplane.io/v1alpha1
kind: ProviderConfig
metadata:
  name: aws
spec:
  aws:
    credentials:
      # An AWS credentials file with a [default] profile, as provider-family-aws reads it.
      secretRef: {namespace: crossplane-system, name: aws-credentials, key: credentials}
    clusterManager:
      # JSON with the clientId and clientSecret of a Red Hat service account.
      secretRef: {namespace: crossplane-system, name: ocm-credentials, key: credentials}
---
# The same without an access key. The provider needs package/install/options/workload-identity, and the role must trust
# the hub's issuer for the subject system:serviceaccount:crossplane-system:provider-slipway.
apiVersion: slipway.crossplane.io/v1alpha1
kind: ProviderConfig
metadata:
  name: aws-web-identity
spec:
  aws:
    credentials:
      webIdentity:
        roleARN: arn:aws:iam::123456789012:role/provider-slipway
    clusterManager:
      # JSON with the clientId and clientSecret of a Red Hat service account.
      secretRef: {namespace: crossplane-system, name: ocm-credentials, key: credentials}
