# A team's profile that names a Zitadel web application, and a claim that uses it.
# Zitadel gives a user's roles as a map, and OpenShift wants a list. Add an action to the flow "Complement Token" that
# sets the claim groups to the list of the user's role keys.
apiVersion: apiextensions.crossplane.io/v1beta1
kind: EnvironmentConfig
metadata:
  name: search
  labels:
    slipway.crossplane.io/namespace: search
data:
  signOn:
    name: zitadel
    issuer: https://example.zitadel.cloud
    clientId: "287431209876543210" # in quotes, or it is a number
    clientSecretRef: {namespace: crossplane-system, name: search-sign-on, key: clientSecret}
    extraScopes: [email, profile, "urn:zitadel:iam:org:projects:roles"]
    roles:
      clusterWide: [view, cluster-admin]
---
apiVersion: crossplane.redhat-cop.com/v1alpha1
kind: Rosa
metadata:
  name: index
  namespace: search
spec:
  region: eu-west-1
  signOn:
    groups:
      - {name: search-owners, role: cluster-admin}
