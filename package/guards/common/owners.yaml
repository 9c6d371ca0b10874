# A restored composite has a new UID. The garbage collector takes an object that still names the old
# one for garbage, and deletes it within seconds.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: slipway-no-stale-owners
spec:
  failurePolicy: Fail
  matchConstraints:
    objectSelector:
      matchExpressions:
        - {key: crossplane.io/composite, operator: Exists}
    resourceRules:
      - apiGroups: ["*"]
        apiVersions: ["*"]
        resources: ["*"]
        operations: [CREATE]
  matchConditions:
    # Either sign will do, so that an installation with another service account can still compose.
    - name: not-sent-by-crossplane
      expression: >-
        !request.?options.?fieldManager.orValue('').startsWith('apiextensions.crossplane.io/composed') &&
        !request.userInfo.?username.orValue('').matches('^system:serviceaccount:[^:]+:crossplane$')
  validations:
    - expression: >-
        !object.metadata.?ownerReferences.orValue([]).exists(owner,
        owner.apiVersion.startsWith('crossplane.redhat-cop.com/') && owner.kind in ['xAro', 'xRosa', 'xClusterAccess'])
      reason: Forbidden
      message: >-
        this object names an owner from before the backup, so the garbage collector would delete it and what it
        stands for. Remove metadata.ownerReferences; its composite will take it up again
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: slipway-no-stale-owners
spec:
  policyName: slipway-no-stale-owners
  validationActions: [Deny]
