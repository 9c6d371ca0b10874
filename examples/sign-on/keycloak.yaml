# A team's profile that names a Keycloak realm, and a claim that uses it.
# The client needs "Client authentication", and a Group Membership mapper to the claim groups with "Full group path" off.
apiVersion: apiextensions.crossplane.io/v1beta1
kind: EnvironmentConfig
metadata:
  name: shop
  labels:
    slipway.crossplane.io/namespace: shop
data:
  signOn:
    name: keycloak
    issuer: https://keycloak.example.com/realms/staff
    clientId: shop-clusters
    clientSecretRef: {namespace: crossplane-system, name: shop-sign-on, key: clientSecret}
    # Bound on each of the team's clusters, so that on-call needs no admin password.
    groups:
      - {name: platform-on-call, role: cluster-admin}
---
apiVersion: crossplane.redhat-cop.com/v1alpha1
kind: Rosa
metadata:
  name: storefront
  namespace: shop
spec:
  region: eu-west-1
  signOn:
    groups:
      - {name: shop-developers, role: edit, namespaces: [storefront]}
      - {name: shop-support, role: view}
