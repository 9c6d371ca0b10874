# The function and the providers. They must be healthy before a Configuration is installed, or Crossplane installs them
# a second time as its dependencies, under other names and without these runtime settings.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../rbac
  - function.yaml
  - provider.yaml
  - workspace.yaml
components:
  - ../images
