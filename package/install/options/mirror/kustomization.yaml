# Has OpenTofu take its plugins from a mirror. The Secret slipway-mirror, which you create in crossplane-system, holds
# a CLI configuration under the key tofurc. provider-opentofu reads that only from each Workspace's own folder.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {group: opentofu.upbound.io, kind: ProviderConfig}
    patch: |
      - op: add
        path: /spec/credentials/-
        value:
          filename: .tofurc
          source: Secret
          secretRef: {namespace: crossplane-system, name: slipway-mirror, key: tofurc}
