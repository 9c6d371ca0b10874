# Has the native builder make new clusters. It needs no state bucket and no passphrase.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - aro.yaml
  - rosa.yaml
patches:
  # Leave this out if you only want to adopt clusters.
  - target: {kind: EnvironmentConfig, name: slipway}
    patch: |
      - {op: add, path: /data/builder, value: Native}
  # Leave this out if the hub has Workspaces, or is to build ROSA Classic.
  - target: {group: opentofu.upbound.io, kind: ProviderConfig}
    patch: |
      $patch: delete
      apiVersion: opentofu.upbound.io/v1beta1
      kind: ProviderConfig
      metadata: {name: any}
