# For a hub that has only native clusters: provider-opentofu runs no pod, and so needs none of its 6 GiB.
# Its package stays, because the Configurations depend on it and Crossplane would install it again under another name.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: DeploymentRuntimeConfig, name: provider-opentofu}
    patch: |
      - {op: add, path: /spec/deploymentTemplate/spec/replicas, value: 0}
