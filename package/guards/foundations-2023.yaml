# Keeps the CRDs and the namespace that a released cluster of the 2023 Compositions needs. It has no Usages to name them.
# It reads provider-terraform's Workspaces, and an API server that lacks them would keep logging an error. So it is in
# no kustomization: docs/operating/migration.md applies it.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: slipway-protect-foundations-2023
spec:
  failurePolicy: Ignore
  paramKind: {apiVersion: tf.upbound.io/v1beta1, kind: Workspace}
  matchConstraints:
    resourceRules:
      - apiGroups: [apiextensions.k8s.io]
        apiVersions: ["*"]
        resources: [customresourcedefinitions]
        operations: [DELETE]
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [namespaces]
        operations: [DELETE]
  variables:
    - name: groups
      expression: >-
        {'aro': ['tf.upbound.io', 'azure.upbound.io', 'network.azure.upbound.io', 'authorization.azure.upbound.io'],
        'rosa': ['tf.upbound.io', 'aws.upbound.io', 'ec2.aws.upbound.io']}
        [?params.metadata.?annotations[?'crossplane.io/composition-resource-name'].orValue('')].orValue([])
  validations:
    # The claim's namespace has the Secret without which the Workspace cannot be destroyed.
    - expression: >-
        request.kind.kind == 'Namespace' ?
        size(variables.groups) == 0 || has(params.metadata.ownerReferences) ||
        params.metadata.labels[?'crossplane.io/claim-namespace'].orValue('') != oldObject.metadata.name :
        !(dyn(oldObject).spec.group in variables.groups)
      reason: Forbidden
      messageExpression: >-
        'a cluster depends on this, and could be destroyed with it. First delete its Workspace ' + params.metadata.name
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: slipway-protect-foundations-2023
spec:
  policyName: slipway-protect-foundations-2023
  validationActions: [Deny]
  paramRef:
    selector:
      matchExpressions:
        - {key: crossplane.io/claim-name, operator: Exists}
    parameterNotFoundAction: Allow
