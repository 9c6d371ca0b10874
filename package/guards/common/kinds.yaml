# Deleting a CRD deletes its objects without asking any policy, and removing a provider deletes its CRDs.
# A cluster's Usages name its kinds, and stay when it is released. Every hub has their kind, so this can fail closed.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: slipway-protect-kinds
spec:
  failurePolicy: Fail
  paramKind: {apiVersion: protection.crossplane.io/v1beta1, kind: ClusterUsage}
  matchConstraints:
    resourceRules:
      - apiGroups: [apiextensions.k8s.io]
        apiVersions: ["*"]
        resources: [customresourcedefinitions]
        operations: [DELETE]
  variables:
    - name: defined
      expression: oldObject.spec
    - name: ends
      expression: "has(params.spec.by) ? [params.spec.of, params.spec.by] : [params.spec.of]"
  validations:
    # A family of providers keeps its ProviderConfig in the parent group, such as aws.upbound.io.
    - expression: >-
        !(variables.defined.group in ['slipway.crossplane.io', 'protection.crossplane.io']) &&
        !variables.ends.exists(end, end.apiVersion.startsWith(variables.defined.group + '/') &&
        variables.defined.names.kind in [string(end.kind), 'ProviderConfig']) &&
        !(variables.defined.names.kind == 'ProviderConfig' &&
        variables.ends.exists(end, end.apiVersion.contains('.' + variables.defined.group + '/')))
      reason: Forbidden
      messageExpression: >-
        'a cluster depends on this, and could be destroyed with it: ' +
        params.metadata.labels['slipway.crossplane.io/cluster'] + '. Delete its claim first. If it was released, ' +
        'claim it again and delete that'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: slipway-protect-kinds
spec:
  policyName: slipway-protect-kinds
  validationActions: [Deny]
  paramRef:
    selector:
      matchExpressions:
        - {key: slipway.crossplane.io/cluster, operator: Exists}
    parameterNotFoundAction: Allow
