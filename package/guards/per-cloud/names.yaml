# Older releases of kustomize do not know that a binding names its policy.
nameReference:
  - group: admissionregistration.k8s.io
    kind: ValidatingAdmissionPolicy
    fieldSpecs:
      - group: admissionregistration.k8s.io
        kind: ValidatingAdmissionPolicyBinding
        path: spec/policyName
