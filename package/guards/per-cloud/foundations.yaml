# Deleting a CRD deletes its objects without asking any policy, and deleting an XRD or a package deletes CRDs.
# So these stay while a composite needs them, as does the namespace of its record. With the last one gone, all can go.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: slipway-protect-foundations
spec:
  failurePolicy: Ignore
  matchConstraints:
    # No resourceNames: the delete of a whole collection has no name, and would not match.
    resourceRules:
      - apiGroups: [apiextensions.crossplane.io]
        apiVersions: ["*"]
        resources: [compositeresourcedefinitions]
        operations: [DELETE]
      - apiGroups: [apiextensions.k8s.io]
        apiVersions: ["*"]
        resources: [customresourcedefinitions]
        operations: [DELETE]
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [namespaces]
        operations: [DELETE]
  variables:
    - name: refs
      expression: params.spec.?resourceRefs.orValue([])
    - name: defined
      expression: dyn(oldObject).spec
    - name: isNeeded
      expression: >-
        request.kind.kind == 'Namespace' ?
        oldObject.metadata.name != params.spec.?claimRef.?namespace.orValue('') &&
        variables.refs.exists(ref, ref.kind == 'ConfigMap' && ref.?name.orValue('').endsWith('-record') &&
        ref.?namespace.orValue('') == oldObject.metadata.name) :
        (variables.defined.group == 'crossplane.redhat-cop.com' &&
        (params.kind == variables.defined.names.kind || params.kind == 'x' + variables.defined.names.kind)) ||
        variables.refs.exists(ref, ref.kind == variables.defined.names.kind &&
        ref.apiVersion.startsWith(variables.defined.group + '/'))
  validations:
    - expression: "!variables.isNeeded"
      reason: Forbidden
      messageExpression: >-
        'a cluster depends on this, and could be destroyed with it. First delete ' +
        (has(params.spec.claimRef) ?
        'the ' + params.spec.claimRef.kind + ' ' + params.spec.claimRef.namespace + '/' + params.spec.claimRef.name :
        'the ' + params.kind + ' ' + params.metadata.name) + ', and every other claim of its kind. ' +
        'Releasing them is enough only for an XRD or its own CRDs'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: slipway-protect-foundations
spec:
  policyName: slipway-protect-foundations
  validationActions: [Deny]
  paramRef: {selector: {}, parameterNotFoundAction: Allow}
