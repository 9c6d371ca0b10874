# The base of ../aro and ../rosa. Each request is checked against every composite of one kind, as `params`.
#
# All but startup.yaml fail open: a policy whose parameter kind is not installed counts as failed, and would
# otherwise stop every namespace and CRD on the hub from being deleted. ../common/startup.yaml covers the time in
# which an API server cannot read the composites.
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
