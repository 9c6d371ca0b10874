# A second team, payments, with an AWS account, a state bucket and a cluster set of its own. The platform team applies
# this, and creates two Secrets in crossplane-system: payments-aws and payments-state-encryption.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - access.yaml
  - network.yaml
  - workspace.yaml
  - native.yaml
  - profile.yaml
