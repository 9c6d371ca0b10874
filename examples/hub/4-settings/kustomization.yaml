apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - settings.yaml
  - vault.yaml
  - aro
  - rosa
# components:
#   - ../../../package/install/options/mirror
#   # With the option no-runner in ../1-runtime, this gives a hub that runs no Terraform.
#   - native
