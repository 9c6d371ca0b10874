# Lets an overlay's `images` set the registry and version of Crossplane packages.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configurations:
  - fields.yaml
