# Single sign-on for a cluster whose admin login is in Vault. On ROSA leave out openID: OCM keeps the entry there.
apiVersion: slipway.crossplane.io/v1alpha1
kind: ClusterLogin
metadata:
  name: legacy
spec:
  forProvider:
    cluster:
      credentials: {mount: secret, path: clusters/team-a/aro/legacy}
    identityProvider:
      name: sso
      openID:
        issuer: https://login.example.com
        clientID: legacy
        clientSecretRef: {namespace: crossplane-system, name: sso-client, key: clientSecret}
        extraScopes: [email, profile]
    groups:
      - {name: platform-admins, role: cluster-admin}
      - {name: shop-developers, role: edit, namespaces: [shop]}
