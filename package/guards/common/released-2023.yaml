# What released.yaml does, for a cluster that the 2023 Compositions built. Its objects have no label of Slipway's, so
# they are known by their kinds and by their names in those Compositions.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: slipway-protect-released-2023
spec:
  failurePolicy: Fail
  matchConstraints:
    objectSelector:
      matchExpressions:
        - {key: crossplane.io/claim-name, operator: Exists}
        - {key: slipway.crossplane.io/cluster, operator: DoesNotExist}
    resourceRules:
      - apiGroups: [tf.upbound.io, ec2.aws.upbound.io, azure.upbound.io, network.azure.upbound.io, authorization.azure.upbound.io]
        apiVersions: ["*"]
        resources: ["*"]
        operations: [DELETE]
  matchConditions:
    - name: has-no-composite
      expression: size(oldObject.metadata.?ownerReferences.orValue([])) == 0
    - name: not-under-way
      expression: "!has(oldObject.metadata.deletionTimestamp)"
    - name: is-part-of-a-cluster
      expression: >-
        oldObject.metadata.?annotations[?'crossplane.io/composition-resource-name'].orValue('').matches(
        '^(aro|resource-group|vnet|role-assignment|(control-plane|worker-node)-subnet|' +
        'rosa|vpc|elastic-ip|(internet|nat)-gateway|' +
        '(public|private)-(route|route-table|(subnet|route-table-association)-[abc]))$')
  validations:
    - expression: oldObject.metadata.?annotations[?'slipway.crossplane.io/delete-unchecked'].orValue('') == 'true'
      reason: Forbidden
      messageExpression: >-
        'this was made for the claim ' + oldObject.metadata.labels['crossplane.io/claim-name'] + ', which was released ' +
        'or is being restored. To delete this object, with what it stands for, annotate it ' +
        'slipway.crossplane.io/delete-unchecked=true'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: slipway-protect-released-2023
spec:
  policyName: slipway-protect-released-2023
  validationActions: [Deny]
