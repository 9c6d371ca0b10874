# `kubectl replace`, and Argo CD's Replace=true, send a claim without the reference that Crossplane
# wrote. The claim would bind a new, empty composite and leave its cluster behind.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: slipway-keep-binding
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [crossplane.redhat-cop.com]
        apiVersions: ["*"]
        resources: [aros, rosas]
        operations: [UPDATE]
  validations:
    # Another name is allowed: that is how a claim is pointed back at its cluster.
    - expression: "!has(oldObject.spec.resourceRef) || has(object.spec.resourceRef)"
      reason: Forbidden
      messageExpression: >-
        'this would drop spec.resourceRef, which ties the claim to its cluster ' + oldObject.spec.resourceRef.name +
        '. Keep that field, or use kubectl apply in place of replace'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: slipway-keep-binding
spec:
  policyName: slipway-keep-binding
  validationActions: [Deny]
