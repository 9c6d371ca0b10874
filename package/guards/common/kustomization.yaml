apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - access.yaml
  - backend.yaml
  - binding.yaml
  - composite.yaml
  - kinds.yaml
  - owners.yaml
  - passphrase.yaml
  - records.yaml
  - released-2023.yaml
  - released.yaml
  - startup.yaml
