# For some seconds after it starts, an API server cannot read the composites, and claim.yaml lets every delete through.
# A claim that went then, before its composite could, would be terminating for good.
#
# This has no verdict of its own: it fails closed while the composites cannot be read. That is safe on a hub without
# them, because it concerns only the claims of the same XRD, which each cloud's kustomization names.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: slipway-protect-claim-at-startup
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [crossplane.redhat-cop.com]
        apiVersions: ["*"]
        resources: []
        operations: [DELETE]
  validations:
    - expression: "true"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: slipway-protect-claim-at-startup
spec:
  policyName: slipway-protect-claim-at-startup
  validationActions: [Deny]
  paramRef: {name: none, parameterNotFoundAction: Allow}
