# A team's profile that names an app registration in Microsoft Entra ID, and a claim that uses it.
# Under "Token configuration", add the optional claims email and upn, and a groups claim. Choose "Groups assigned to the
# application": a token leaves the groups out when a user has more than 200.
apiVersion: apiextensions.crossplane.io/v1beta1
kind: EnvironmentConfig
metadata:
  name: treasury
  labels:
    slipway.crossplane.io/namespace: treasury
data:
  signOn:
    name: entra-id
    issuer: https://login.microsoftonline.com/aaaaaaaa-1111-4111-8111-aaaaaaaaaaaa/v2.0
    clientId: bbbbbbbb-2222-4222-8222-bbbbbbbbbbbb
    clientSecretRef: {namespace: crossplane-system, name: treasury-sign-on, key: clientSecret}
    claims:
      preferredUsername: [upn, email]
---
apiVersion: crossplane.redhat-cop.com/v1alpha1
kind: Aro
metadata:
  name: books
  namespace: treasury
spec:
  location: westeurope
  servicePrincipalSecret: {secretName: books-principal, key: principal.json}
  apiServerVisibility: Public
  ingressVisibility: Public
  signOn:
    groups:
      # Entra ID names a group by its object id.
      - {name: cccccccc-3333-4333-8333-cccccccccccc, role: admin, namespaces: [books]}
