# The registry and the version that you gave to `cargo xtask push`.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
images:
  - name: function-slipway
    newName: registry.example.com/slipway/function-slipway
    newTag: v0.1.0
  - name: provider-slipway
    newName: registry.example.com/slipway/provider-slipway
    newTag: v0.1.0
  - name: configuration-slipway-apis
    newName: registry.example.com/slipway/configuration-slipway-apis
    newTag: v0.1.0
  - name: configuration-slipway-access
    newName: registry.example.com/slipway/configuration-slipway-access
    newTag: v0.1.0
  - name: configuration-slipway-aro
    newName: registry.example.com/slipway/configuration-slipway-aro
    newTag: v0.1.0
  - name: configuration-slipway-rosa
    newName: registry.example.com/slipway/configuration-slipway-rosa
    newTag: v0.1.0
