# These read only the request itself, so they can fail closed.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - binding.yaml
  - composite.yaml
  - owners.yaml
