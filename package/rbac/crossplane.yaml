# Crossplane's chart and its RBAC manager cover all that the built-in blueprints compose. Add a rule here for each
# further kind that a blueprint of yours composes and that no Crossplane provider defines.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: slipway:aggregate-to-crossplane
  labels:
    rbac.crossplane.io/aggregate-to-crossplane: "true"
rules:
  # The RBAC manager grants these too, but in a role that belongs to the provider's revision. With this one, Crossplane
  # keeps them while that revision is replaced, and has them where the provider runs without its package.
  - apiGroups: [slipway.crossplane.io]
    resources:
      - versionchecks
      - aroclusters
      - rosaclusters
      - vaultpublications
      - fleetregistrations
      - gitopsseeds
      - accessgrants
      - clusterlogins
      - clusterupgrades
      - aromachinepools
    verbs: [get, list, watch, create, update, patch, delete]
