apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
nameSuffix: -aro
resources:
  - ../per-cloud
patches:
  - target: {kind: ValidatingAdmissionPolicy}
    patch: |
      - op: add
        path: /spec/paramKind
        value: {apiVersion: crossplane.redhat-cop.com/v1alpha1, kind: xAro}
  - target: {kind: ValidatingAdmissionPolicy, name: slipway-protect-claim-at-startup}
    patch: |
      - op: add
        path: /spec/matchConstraints/resourceRules/0/resources/-
        value: aros
