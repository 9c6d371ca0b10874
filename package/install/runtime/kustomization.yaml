# The function and the providers. They must be healthy before a Configuration is installed, or Crossplane installs them
# a second time as its dependencies, under other names and without these runtime settings.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../rbac
  - function.yaml
  - provider.yaml
  - workspace.yaml
configMapGenerator:
  - name: slipway-workspaces
    namespace: crossplane-system
    files: [tofu=tofu.sh]
    # kustomize cannot follow a name into a DeploymentRuntimeConfig. The kubelet updates the file in place.
    options: {disableNameSuffixHash: true}
components:
  - ../images
