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
  variables:
    - name: keepsName
      expression: >-
        !has(oldObject.spec.resourceRef) || !has(object.spec.resourceRef) ||
        object.spec.resourceRef.name == oldObject.spec.resourceRef.name
    - name: conditions
      expression: oldObject.?status.?conditions.orValue([])
    - name: isRightlyBound
      expression: >-
        variables.conditions.exists(c, c.type == 'Accepted' && c.reason != 'OwnedElsewhere') &&
        !variables.conditions.exists(c, c.type == 'Synced' && c.status == 'False')
  validations:
    - expression: "!has(oldObject.spec.resourceRef) || has(object.spec.resourceRef)"
      reason: Forbidden
      messageExpression: >-
        'this would drop spec.resourceRef, which ties the claim to its ' +
        (request.kind.kind == 'ClusterAccess' ? 'grant ' : 'cluster ') + oldObject.spec.resourceRef.name +
        '. Keep that field, or use kubectl apply in place of replace'
    - expression: variables.keepsName || request.kind.kind != 'ClusterAccess'
      reason: Forbidden
      message: spec.resourceRef cannot be changed, since the grant would then outlive its claim. Delete the claim, and make another
    # A backup's claim names a composite of the lost hub. Another name is right only for a claim that has lost its cluster.
    - expression: variables.keepsName || !variables.isRightlyBound
      reason: Forbidden
      messageExpression: >-
        'this would change spec.resourceRef, and leave the claim\'s cluster behind with the composite ' +
        oldObject.spec.resourceRef.name + '. Keep that field. In a restore, skip this claim, which is back already'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: slipway-keep-binding
spec:
  policyName: slipway-keep-binding
  validationActions: [Deny]
