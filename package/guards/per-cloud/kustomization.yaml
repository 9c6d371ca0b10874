# The base of ../aro and ../rosa. Each request is checked against every composite of one kind, as `params`.
#
# All but startup.yaml fail open: a policy whose parameter kind is not installed counts as failed, and would
# otherwise stop every namespace and CRD on the hub from being deleted.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - claim.yaml
  - foundations.yaml
  - startup.yaml
  - teardown.yaml
  - workspace.yaml
configurations:
  - names.yaml
