# The objects of a released cluster have no composite, and neither have those of a restore that is under way.
# Policies run before webhooks, so a Usage never learns of a delete that is refused here, and has none to replay.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: slipway-protect-released
spec:
  failurePolicy: Fail
  matchConstraints:
    objectSelector:
      matchExpressions:
        - {key: slipway.crossplane.io/cluster, operator: Exists}
    resourceRules:
      - apiGroups: ["*"]
        apiVersions: ["*"]
        resources: ["*"]
        operations: [DELETE]
  matchConditions:
    - name: has-no-composite
      expression: >-
        !oldObject.metadata.?ownerReferences.orValue([]).exists(owner,
        owner.apiVersion.startsWith('crossplane.redhat-cop.com/'))
    - name: not-under-way
      expression: "!has(oldObject.metadata.deletionTimestamp)"
    # A Usage also belongs to the object that uses, and goes with it. The garbage collector names the UID; kubectl does not.
    - name: not-the-collection-of-a-usage
      expression: >-
        request.kind.group != 'protection.crossplane.io' || request.?options.?preconditions.?uid.orValue('') == ''
  validations:
    - expression: oldObject.metadata.?annotations[?'slipway.crossplane.io/delete-unchecked'].orValue('') == 'true'
      reason: Forbidden
      messageExpression: >-
        'this is part of the cluster ' + oldObject.metadata.labels['slipway.crossplane.io/cluster'] +
        ', which was released or is being restored. To destroy that, claim it again and delete the claim. To delete ' +
        'this object alone, with what it stands for, annotate it slipway.crossplane.io/delete-unchecked=true'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: slipway-protect-released
spec:
  policyName: slipway-protect-released
  validationActions: [Deny]
