# The platform's namespace holds each cluster's record, whether it is claimed or released, and a Usage of that record.
# The binding names no namespace, so the parameters are those in the namespace that is being deleted.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: slipway-protect-records
spec:
  failurePolicy: Fail
  paramKind: {apiVersion: protection.crossplane.io/v1beta1, kind: Usage}
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [namespaces]
        operations: [DELETE]
  variables:
    - name: isReleased
      expression: >-
        !params.metadata.?ownerReferences.orValue([]).exists(owner,
        owner.apiVersion.startsWith('crossplane.redhat-cop.com/'))
    # The claim's own namespace has a guard of its own.
    - name: guardsTheRecord
      expression: >-
        params.spec.of.kind == 'ConfigMap' && params.spec.of.?resourceRef.?name.orValue('').endsWith('-record') &&
        params.metadata.labels[?'crossplane.io/claim-namespace'].orValue('') != oldObject.metadata.name
  validations:
    # A blueprint may compose objects in other namespaces too. Once they are released, released.yaml keeps them, and
    # their namespace would be terminating for good.
    - expression: "!variables.isReleased && !variables.guardsTheRecord"
      reason: Forbidden
      messageExpression: >-
        'a cluster depends on this, and could be destroyed with it: ' +
        params.metadata.labels['slipway.crossplane.io/cluster'] + '. Delete its claim first. If it was released, ' +
        'claim it again and delete that'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: slipway-protect-records
spec:
  policyName: slipway-protect-records
  validationActions: [Deny]
  paramRef:
    selector:
      matchExpressions:
        - {key: slipway.crossplane.io/cluster, operator: Exists}
    parameterNotFoundAction: Allow
