# `kubectl replace`, and Argo CD's Replace=true, send a claim without the reference that Crossplane
# wrote. The claim would bind a new, empty composite and leave its cluster behind, or a grant that nothing revokes.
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
        resources: [aros, rosas, clusteraccesses]
        operations: [UPDATE]
  validations:
    # Another name is allowed: that is how a claim of a cluster is pointed back at it.
    - expression: "!has(oldObject.spec.resourceRef) || has(object.spec.resourceRef)"
      reason: Forbidden
      messageExpression: >-
        'this would drop spec.resourceRef, which ties the claim to its ' +
        (request.kind.kind == 'ClusterAccess' ? 'grant ' : 'cluster ') + oldObject.spec.resourceRef.name +
        '. Keep that field, or use kubectl apply in place of replace'
    - expression: >-
        request.kind.kind != 'ClusterAccess' || !has(oldObject.spec.resourceRef) || !has(object.spec.resourceRef) ||
        object.spec.resourceRef.name == oldObject.spec.resourceRef.name
      reason: Forbidden
      message: spec.resourceRef cannot be changed, since the grant would then outlive its claim. Delete the claim, and make another
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: slipway-keep-binding
spec:
  policyName: slipway-keep-binding
  validationActions: [Deny]
