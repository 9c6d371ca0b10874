apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - crossplane.yaml
  - provider-workspaces.yaml
  - provider.yaml
  - provider-access.yaml
  - provider-fleet.yaml
  - provider-records.yaml
  - tenant.yaml
