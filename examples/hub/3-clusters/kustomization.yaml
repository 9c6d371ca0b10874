apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../../package/install/access
  # Leave out a cloud that you do not use, here and in ../4-settings.
  - ../../../package/install/aro
  - ../../../package/install/rosa
components:
  - ../release
