# Admission policies against the ordinary ways to lose a cluster. docs/operating/guards.md describes them.
# They need Kubernetes 1.30 and Crossplane's own CRDs, and can be installed before anything of Slipway's.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - common
  - aro
  - rosa
