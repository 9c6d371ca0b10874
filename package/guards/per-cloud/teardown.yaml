# A pass that was under way when its composite was deleted can make an object again that has just gone. The garbage
# collector overlooks such a latecomer, and the Usages would keep everything else for it, for good.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: slipway-nothing-new-in-teardown
spec:
  failurePolicy: Ignore
  matchConstraints:
    objectSelector:
      matchExpressions:
        - {key: slipway.crossplane.io/cluster, operator: Exists}
    resourceRules:
      - apiGroups: ["*"]
        apiVersions: ["*"]
        resources: ["*"]
        operations: [CREATE]
  matchConditions:
    - name: under-way
      expression: has(params.metadata.deletionTimestamp)
  validations:
    - expression: "!object.metadata.?ownerReferences.orValue([]).exists(owner, owner.uid == params.metadata.uid)"
      reason: Forbidden
      message: its composite is being deleted. Nobody needs to act
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: slipway-nothing-new-in-teardown
spec:
  policyName: slipway-nothing-new-in-teardown
  validationActions: [Deny]
  paramRef: {selector: {}, parameterNotFoundAction: Allow}
